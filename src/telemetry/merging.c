#include "telemetry/merging.h"

#include "base/statistics.h"
#include "base/text.h"
#include "telemetry/fleet.h"

/* A scrape's next sample comes between these many steps after its last. */
#define EARLIEST_NEXT 0.75
#define LATEST_NEXT 1.5
enum {
    MEASURED_STEPS = 9
};

/* What tells the servers of a redundant pair apart, or the services of one pod. */
static const char *replica_of(const struct series *series)
{
    for (size_t i = 0; i < series->label_count; i++)
        if (strstr(series->labels[i].name, "replica") ||
            text_equal(series->labels[i].name, "service"))
            return series->labels[i].value;
    return NULL;
}

struct origin origin_of(const struct series *series)
{
    /* A profile such as 3g.40gb begins with its share of the compute units. */
    const char *profile = series_label(series, "GPU_I_PROFILE");
    double size = profile ? (double)strtol(profile, NULL, 10) : 1;
    return (struct origin){series_label(series, "instance"), series_label(series, "job"),
                           replica_of(series), series_slice(series), size >= 1 ? size : 1};
}

static int compare_names(const char *a, const char *b)
{
    return a == b ? 0 : strcmp(a ? a : "", b ? b : "");
}

static bool are_one_scrape(const struct origin *a, const struct origin *b)
{
    return a->instance == b->instance && a->job == b->job && a->replica == b->replica;
}

static int by_origin(const void *a_pointer, const void *b_pointer)
{
    const struct origin *a = ((const struct run_of_samples *)a_pointer)->origin,
                        *b = ((const struct run_of_samples *)b_pointer)->origin;
    int order = compare_names(a->slice, b->slice);
    order = order ? order : compare_names(a->instance, b->instance);
    order = order ? order : compare_names(a->job, b->job);
    return order ? order : compare_names(a->replica, b->replica);
}

static double earliest(const struct run_of_samples *runs, size_t count)
{
    double time = INFINITY;
    for (const struct run_of_samples *run = runs; run < runs + count; run++)
        time = run->count && *run->times < time ? *run->times : time;
    return time;
}

/* What all the series say of one time. */
struct consensus {
    double value; /* a sum or a mean of slices is NaN if any slice has no good value */
    const struct origin *origin; /* of the first good value */
    bool has_bad;
};

/* Takes that time's samples from the runs of one slice, and returns where those runs end. Unless
 * none has such a sample, it sets `best` to the highest, or to NaN if all are bad. */
static struct run_of_samples *take_slice(struct run_of_samples *run,
                                         const struct run_of_samples *end, double time,
                                         double *best, struct consensus *all)
{
    for (const char *slice = run->origin->slice; run < end && run->origin->slice == slice; run++) {
        if (!run->count || *run->times != time)
            continue;
        double value = *run->values;
        *best = value > *best || !isfinite(*best) ? value : *best;
        all->origin = all->origin || isnan(value) ? all->origin : run->origin;
        all->has_bad |= isnan(value);
        *run =
            (struct run_of_samples){run->times + 1, run->values + 1, run->count - 1, run->origin};
    }
    return run;
}

/* The runs are in order of slice. */
static struct consensus take_time(enum slicing slicing, struct run_of_samples *runs, size_t count,
                                  double time)
{
    struct consensus all = {NAN};
    double sum = 0, sizes = 0;
    for (struct run_of_samples *run = runs; run < runs + count;) {
        double best = -INFINITY, size = slicing == SLICES_AVERAGE ? run->origin->slice_size : 1;
        run = take_slice(run, runs + count, time, &best, &all);
        if (isinf(best))
            continue;
        all.value = best > all.value || isnan(all.value) ? best : all.value;
        sum += best * size;
        sizes += size;
    }
    if (slicing == SLICES_ADD_UP || slicing == SLICES_AVERAGE)
        all.value = slicing == SLICES_ADD_UP ? sum : sum / sizes;
    return all;
}

void merger_measure(struct merger *merger, const double *times, size_t count)
{
    double steps[MEASURED_STEPS];
    size_t known = 0;
    for (; known < MEASURED_STEPS && known + 1 < count; known++)
        steps[known] = times[known + 1] - times[known];
    double step = lower_median(steps, known);
    merger->step = step > 0 && (merger->step == 0 || step < merger->step) ? step : merger->step;
}

/* Measures the step over all the series of one scrape, as its samples may alternate among them. */
static void measure_first_scrape(struct merger *merger, const struct run_of_samples *runs,
                                 size_t count)
{
    double times[MEASURED_STEPS + 1];
    size_t known = 0;
    for (; known <= MEASURED_STEPS; known++) {
        double after = known ? times[known - 1] : -INFINITY;
        times[known] = INFINITY;
        for (const struct run_of_samples *run = runs; run < runs + count; run++)
            for (size_t i = 0; i <= known && i < run->count; i++)
                if (run->times[i] > after && run->times[i] < times[known] &&
                    are_one_scrape(run->origin, runs->origin))
                    times[known] = run->times[i];
        if (isinf(times[known]))
            break;
    }
    merger_measure(merger, times, known);
}

/* A level follows one scrape for as long as that goes on. Else a device that is scraped twice would
 * weigh twice in a mean. */
static bool is_second_scrape(const struct merger *merger, const struct run_of_samples *runs,
                             size_t count, double time, const struct origin *origin)
{
    if (merger->facts->kind != KIND_LEVEL || are_one_scrape(origin, &merger->leader))
        return false;
    for (const struct run_of_samples *run = runs; run < runs + count; run++)
        if (run->count && are_one_scrape(run->origin, &merger->leader) &&
            *run->times - merger->last_time < LATEST_NEXT * merger->step)
            return true;
    return time - merger->last_time < EARLIEST_NEXT * merger->step;
}

size_t merger_merge(struct merger *merger, struct run_of_samples *runs, size_t count, double *times,
                    double *values, int64_t *dropped)
{
    size_t written = 0;
    qsort(runs, count, sizeof *runs, by_origin);
    measure_first_scrape(merger, runs, count);
    for (double time; isfinite(time = earliest(runs, count));) {
        struct consensus all = take_time(merger->facts->slicing, runs, count, time);
        *dropped += all.has_bad;
        if (isnan(all.value) || !all.origin)
            continue;
        bool is_second = is_second_scrape(merger, runs, count, time, all.origin);
        /* A new peak always counts, so that no alarm hangs on which scrape saw it. */
        if (is_second && all.value <= merger->peak)
            continue;
        merger->peak = all.value > merger->peak ? all.value : merger->peak;
        merger->last_time = is_second ? merger->last_time : time;
        merger->leader = is_second ? merger->leader : *all.origin;
        times[written] = time;
        values[written++] = all.value;
    }
    return written;
}
