#include "analysis/parallel/counters.h"

#include <math.h>
#include <strings.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"

#define WHOLE_COVERAGE 0.999

/* One series, as far as the points have been read. */
struct progress {
    struct counter_summary *counter; /* NULL past MOST_TIMELINE_EVENTS */
    double first, last;              /* the seconds that its points span */
    double value, total;
    int64_t points;
};

static enum unit unit_named(const char *name)
{
    static const enum unit units[] = {UNIT_SECONDS, UNIT_BYTES, UNIT_FLOPS};
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (text_equal(name, unit_name(units[i])))
            return units[i];
    return UNIT_COUNT;
}

static enum unit rate_unit(enum unit unit)
{
    if (unit == UNIT_SECONDS)
        return UNIT_RATIO;
    return unit == UNIT_BYTES   ? UNIT_BYTE_RATE
           : unit == UNIT_FLOPS ? UNIT_FLOP_RATE
                                : UNIT_COUNT_RATE;
}

struct counter_summary *counter_named(const counter_list *counters, const char *name)
{
    array_each (counter, counters)
        if (strcasecmp(counter->name, name) == 0)
            return counter;
    return NULL;
}

static void list_events(counter_list *counters, const struct pivot *pivot)
{
    for (int requested = 1; requested >= 0; requested--)
        array_each (series, &pivot->series)
            if (!series->requested == !requested && counters->count < MOST_TIMELINE_EVENTS &&
                !counter_named(counters, series->name))
                *array_push(counters) = (struct counter_summary){
                    .name = series->name,
                    .is_gauge = text_equal(series->kind, SERIES_GAUGE),
                    .requested = requested,
                    .total.unit = unit_named(series->unit),
                };
}

static float *row_of(struct timeline timeline, float *track, int64_t rank)
{
    return track + (size_t)rank * timeline.bins;
}

/* A gauge is taken to have held its level since the reading before. */
static void add_points(struct progress *all, const struct pivot *pivot, struct timeline timeline)
{
    points_each (point, &pivot->points) {
        struct progress *series = &all[point->series];
        double now = seconds_of(point->time_ns);
        if (!series->counter || now < series->last || !isfinite(point->value))
            continue;
        bool is_gauge = series->counter->is_gauge;
        timeline_spread(
            timeline,
            row_of(timeline, series->counter->track, pivot->series.items[point->series].rank),
            series->last, now,
            is_gauge ? point->value * (now - series->last) : point->value - series->value);
        if (!is_gauge || point->value > series->total)
            series->total = point->value;
        series->value = point->value;
        series->last = now;
        series->points++;
    }
}

static const char *doubt_of(const struct series_row *series, const struct run *run,
                            struct pool *strings)
{
    if (series->coverage < WHOLE_COVERAGE)
        return pool_printf(strings,
                           "it had a counter for %s of the time, and is scaled to the whole",
                           show_share(series->coverage).text);
    if (!run->pivot.ranks.items[series->rank].ended && run_is_parallel(run))
        return "a rank's end was not seen";
    if (!series->caveat && text_equal(series->name, SERIES_MPI_TIME))
        return manifest_doubt(&run->manifest, FIGURES_MPI);
    return series->caveat;
}

static void take_extremes(struct counter_summary *counter, const double *totals, size_t rank_count,
                          double *counted)
{
    counter->least_rank = counter->most_rank = NO_ROW;
    counter->least = counter->most = NAN;
    counter->mean = 0;
    for (size_t rank = 0; rank < rank_count; rank++) {
        if (isnan(totals[rank]))
            continue;
        if (!(totals[rank] >= counter->least)) {
            counter->least = totals[rank];
            counter->least_rank = (int64_t)rank;
        }
        if (!(totals[rank] <= counter->most)) {
            counter->most = totals[rank];
            counter->most_rank = (int64_t)rank;
        }
        counter->mean += totals[rank];
        ++*counted;
    }
    counter->mean /= *counted;
}

/* Turns the track's amounts into rates, by the time that each bin was covered, and sums up. */
static void finish_counter(struct counter_summary *counter, const struct progress *all,
                           const struct profile *profile, const struct accounting *accounting,
                           struct timeline timeline, struct pool *strings)
{
    const struct pivot *pivot = &profile->run->pivot;
    size_t cells = pivot->ranks.count * timeline.bins;
    float *covered = memory_new(cells, sizeof *covered);
    double *totals = memory_new(pivot->ranks.count, sizeof *totals), counted = 0;
    for (size_t rank = 0; rank < pivot->ranks.count; rank++)
        totals[rank] = NAN;
    const char *doubt = accounting->is_complete ? NULL : "the run is incomplete",
               *lack = "it was never read";
    array_each (row, &pivot->series) {
        const struct progress *series = &all[row->id];
        if (series->counter != counter)
            continue;
        if (!series->points) {
            lack = row->caveat ? row->caveat : lack;
            continue;
        }
        timeline_spread(timeline, row_of(timeline, covered, row->rank), series->first, series->last,
                        series->last - series->first);
        totals[row->rank] = counter->is_gauge || isnan(totals[row->rank])
                                ? fmax(series->total, totals[row->rank])
                                : totals[row->rank] + series->total;
        counter->points += series->points;
        doubt = doubt ? doubt : doubt_of(row, profile->run, strings);
    }
    /* A sliver of a bin gives a wild rate. The series of a script and of its launches add up. */
    for (size_t cell = 0; cell < cells; cell++)
        counter->track[cell] =
            covered[cell] > 0.1 * timeline.bin_seconds
                ? counter->track[cell] / fminf(covered[cell], (float)timeline.bin_seconds)
                : NAN;
    take_extremes(counter, totals, pivot->ranks.count, &counted);
    if (!doubt && counted < (double)profile->region.rank_count)
        doubt = pool_printf(strings, "it was counted in %.0f of %zu ranks", counted,
                            profile->region.rank_count);
    enum unit unit = counter->total.unit;
    counter->total =
        counted > 0
            ? quantity_doubt(quantity_measured(counter->name, counter->mean * counted, unit), doubt)
            : quantity_unavailable(counter->name, unit, lack);
    counter->rate =
        counter->is_gauge
            ? quantity_unavailable("rate", unit, "it is a level")
            : quantity_ratio("rate", rate_unit(unit), counter->total,
                             quantity_measured("recorded_seconds", accounting->recorded_seconds,
                                               UNIT_SECONDS));
    free(totals);
    free(covered);
}

ratio_list counter_ratios(const counter_list *counters)
{
    ratio_list found = {0};
    static const char *const ratios[][3] = {
        {"instructions per cycle", "instructions", "cycles"},
        {"FLOPs per cycle", "flops", "cycles"},
        {"branch miss rate", "branch-misses", "branches"},
        {"branch miss rate", "branch-misses", "branch-instructions"},
        {"cache miss rate", "cache-misses", "cache-references"},
        {"L1 load miss rate", "L1-dcache-load-misses", "L1-dcache-loads"},
        {"LLC load miss rate", "LLC-load-misses", "LLC-loads"},
        {"data TLB miss rate", "dTLB-load-misses", "dTLB-loads"},
        {"front-end stall rate", "stalled-cycles-frontend", "cycles"},
        {"back-end stall rate", "stalled-cycles-backend", "cycles"},
    };
    for (size_t i = 0; i < COUNT_OF(ratios); i++) {
        const struct counter_summary *over = counter_named(counters, ratios[i][1]);
        const struct counter_summary *under = counter_named(counters, ratios[i][2]);
        /* By their means, as not all ranks may count both. */
        if (over && under && over->mean >= 0 && under->mean > 0)
            *array_push(&found) = (struct counter_ratio){
                ratios[i][0], quantity_from(ratios[i][0], over->mean / under->mean, UNIT_RATIO,
                                            over->total, under->total)};
    }
    return found;
}

counter_list counters_summarise(const struct profile *profile, const struct accounting *accounting,
                                struct timeline timeline, struct pool *strings)
{
    const struct pivot *pivot = &profile->run->pivot;
    counter_list counters = {0};
    list_events(&counters, pivot);
    array_each (counter, &counters)
        counter->track = memory_new(pivot->ranks.count * timeline.bins, sizeof *counter->track);
    struct progress *all = memory_new(pivot->series.count, sizeof *all);
    array_each (series, &pivot->series)
        all[series->id] =
            (struct progress){counter_named(&counters, series->name), seconds_of(series->start_ns),
                              seconds_of(series->start_ns)};
    add_points(all, pivot, timeline);
    array_each (counter, &counters)
        finish_counter(counter, all, profile, accounting, timeline, strings);
    free(all);
    return counters;
}

void counter_list_free(counter_list *counters)
{
    array_each (counter, counters)
        free(counter->track);
    array_free(counters);
}
