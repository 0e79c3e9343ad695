#include "telemetry/merging.h"

#include "base/statistics.h"
#include "base/text.h"

/* A second scrape of a level counts only when the first is this far into an interval of silence.
 * Else a device that is scraped twice would weigh twice in a mean. */
#define OVERDUE_SHARE 0.75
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
                           replica_of(series), series_label(series, "GPU_I_ID"),
                           size >= 1 ? size : 1};
}

static int compare_names(const char *a, const char *b)
{
    return a == b ? 0 : strcmp(a ? a : "", b ? b : "");
}

static int compare_scrapes(const struct origin *a, const struct origin *b)
{
    int order = compare_names(a->instance, b->instance);
    order = order ? order : compare_names(a->job, b->job);
    return order ? order : compare_names(a->replica, b->replica);
}

/* Within a time and a slice, the best value comes first. */
static int by_time(const void *a_pointer, const void *b_pointer)
{
    const struct sighting *a = a_pointer, *b = b_pointer;
    int order = COMPARE(a->time, b->time);
    order = order ? order : compare_names(a->origin->slice, b->origin->slice);
    order = order ? order : COMPARE(!!isnan(a->value), !!isnan(b->value));
    order = order ? order : COMPARE(b->value, a->value);
    return order ? order : compare_scrapes(a->origin, b->origin);
}

/* Of the sightings of one time. A sum or a mean of slices is NaN if any slice has no good value. */
static double combine(enum slicing slicing, const struct sighting *first,
                      const struct sighting *end)
{
    double sum = 0, sizes = 0, highest = NAN;
    for (const struct sighting *one = first; one < end; one++) {
        if (one > first && one->origin->slice == one[-1].origin->slice)
            continue;
        double size = slicing == SLICES_AVERAGE ? one->origin->slice_size : 1;
        highest = fmax(highest, one->value);
        sum += one->value * size;
        sizes += size;
    }
    return slicing == SLICES_ADD_UP ? sum : slicing == SLICES_AVERAGE ? sum / sizes : highest;
}

static bool is_second_scrape(const struct merger *merger, const struct sighting *sighting)
{
    return merger->facts->kind == KIND_LEVEL &&
           sighting->time - merger->last_time < OVERDUE_SHARE * merger->step &&
           compare_scrapes(sighting->origin, &merger->leader) != 0;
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

static void measure_first_scrape(struct merger *merger, const struct sighting *sightings,
                                 size_t count)
{
    double times[MEASURED_STEPS + 1] = {sightings->time};
    size_t known = 1;
    for (const struct sighting *one = sightings; one < sightings + count && known <= MEASURED_STEPS;
         one++)
        if (one->time > times[known - 1] && compare_scrapes(one->origin, sightings->origin) == 0)
            times[known++] = one->time;
    merger_measure(merger, times, known);
}

size_t merger_merge(struct merger *merger, struct sighting *sightings, size_t count, double *times,
                    double *values, int64_t *dropped)
{
    size_t written = 0;
    qsort(sightings, count, sizeof *sightings, by_time);
    measure_first_scrape(merger, sightings, count);
    for (const struct sighting *first = sightings, *end; first < sightings + count; first = end) {
        bool has_bad = false;
        for (end = first; end < sightings + count && end->time == first->time; end++)
            has_bad |= isnan(end->value);
        *dropped += has_bad;
        double value = combine(merger->facts->slicing, first, end);
        if (isnan(value) || is_second_scrape(merger, first))
            continue;
        merger->last_time = times[written] = first->time;
        merger->leader = *first->origin;
        values[written++] = value;
    }
    return written;
}
