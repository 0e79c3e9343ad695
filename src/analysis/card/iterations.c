#include "analysis/card/iterations.h"

#include <math.h>

#include "analysis/card/steps.h"
#include "base/memory.h"

#define MOST_POINTS 2e6

/* The samples of all series at one step. */
struct point {
    double sum, count;
};

struct signal {
    double start, step;
    struct point *points;
    size_t count;
    const struct feed *feed; /* NULL for a metric that the user names */
    struct claims claims;
    const char *metric; /* the first that has samples */
    bool has_samples;
};

static void take_readings(const struct channel *channel, const struct readings *readings,
                          void *context)
{
    struct signal *signal = context;
    if (signal->feed && !claims_admit(&signal->claims, signal->feed, channel))
        return;
    double scale = signal->feed ? feed_scale(signal->feed) : 1;
    signal->metric = signal->metric || !signal->feed ? signal->metric : signal->feed->metric;
    signal->has_samples = true;
    for (size_t i = 0; i < readings->count; i++) {
        struct point *point =
            &signal->points[lround((readings->times[i] - signal->start) / signal->step)];
        point->sum += readings->values[i] * scale;
        point->count++;
    }
}

/* For a counter, the raw values are the signal, not their growth. */
static void take_counts(struct series_place place, const struct samples *samples, void *signal)
{
    take_readings(&(struct channel){.node = place.node, .gpu = place.gpu},
                  &(struct readings){samples->times, samples->values, .count = samples->count},
                  signal);
}

static double level_at(const struct signal *signal, size_t at)
{
    return signal->points[at].sum / signal->points[at].count;
}

/* `first` and `last` are points that have samples. */
static void add_iteration(struct iterations *iterations, const struct signal *signal, size_t first,
                          size_t last)
{
    double step = signal->step;
    if (last <= first || (double)(last - first) * step < iterations->options.least_seconds)
        return;
    struct iteration iteration = {
        {signal->start + (double)first * step, signal->start + (double)last * step}};
    bool was_high = false;
    double level = 0;
    for (size_t at = first; at <= last; at++) {
        /* A level holds until the next sample. */
        level = signal->points[at].count > 0 ? level_at(signal, at) : level;
        double seconds = at < last ? step : 0;
        iteration.dips += was_high && level < iterations->options.low;
        was_high =
            level > iterations->options.high || (was_high && level >= iterations->options.low);
        iteration.integral += level * seconds;
        iteration.seconds_below_20 += level < 20 ? seconds : 0;
        iteration.seconds_below_50 += level < 50 ? seconds : 0;
        iteration.seconds_above_80 += level > 80 ? seconds : 0;
    }
    *array_push(&iterations->all) = iteration;
}

static void split_at_idle_stretches(struct iterations *iterations, const struct signal *signal)
{
    ARRAY(size_t) known = {0};
    for (size_t at = 0; at < signal->count; at++)
        if (signal->points[at].count > 0)
            *array_push(&known) = at;
    size_t begun = 0; /* in `known` */
    for (size_t first = 0, end; first < known.count; first = end + (end == first)) {
        for (end = first;
             end < known.count && level_at(signal, known.items[end]) < iterations->options.low;)
            end++;
        if (end == first || (double)(known.items[end - 1] - known.items[first]) * signal->step <
                                iterations->options.idle_seconds)
            continue;
        if (first > begun)
            add_iteration(iterations, signal, known.items[begun], known.items[first - 1]);
        begun = end;
    }
    if (begun < known.count)
        add_iteration(iterations, signal, known.items[begun], known.items[known.count - 1]);
    array_free(&known);
}

void iterations_find(struct iterations *iterations, struct scope *scope,
                     struct iteration_options options)
{
    double seconds = scope->end - scope->start;
    struct signal signal = {scope->start,
                            fmax(scope->interval != 0 ? scope->interval : 1, seconds / MOST_POINTS),
                            .claims = claims_new(), .metric = options.metric};
    signal.count = (size_t)(seconds / signal.step) + 2;
    signal.points = memory_new(signal.count, sizeof *signal.points);
    struct reading_sink sink = {take_readings, .context = &signal};
    if (options.metric && metric_facts(options.metric)->kind == KIND_COUNTER)
        scope_fetch_raw(scope, options.metric, take_counts, &signal);
    else if (options.metric)
        readings_fetch(scope, options.metric, sink);
    for (signal.feed = gauge_specs->feeds; signal.feed->metric && !options.metric; signal.feed++)
        readings_fetch(scope, signal.feed->metric, sink);
    options.metric = signal.metric ? signal.metric : gauge_specs->subject.name;
    map_free(&signal.claims.by_device);
    *iterations = (struct iterations){options, signal.step, signal.has_samples};
    split_at_idle_stretches(iterations, &signal);
    free(signal.points);
}
