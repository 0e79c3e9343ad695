/* The largest costs over time and over ranks. Only some samples have a stack, so a library function
 * is shared out among its callers alike at all times. */
#include <math.h>
#include <string.h>

#include "analysis/steps.h"
#include "base/clock.h"
#include "base/memory.h"

enum {
    MOST_COSTS = 40
};

/* For each function, the share of its time that belongs to each of the first costs. */
static float *cost_weights(const struct analysis *analysis, size_t count)
{
    const struct pivot *pivot = &analysis->run->pivot;
    double *seconds = seconds_by_function(pivot);
    float *weights = memory_new(pivot->functions.count * count, sizeof *weights);
    for (size_t i = 0; i < count; i++)
        array_each (piece, &analysis->costs.items[i].pieces)
            if (seconds[piece->function] > 0)
                weights[(size_t)piece->function * count + i] +=
                    (float)(piece->seconds / seconds[piece->function]);
    free(seconds);
    return weights;
}

static void add_bucket(struct analysis *analysis, const struct bucket_row *bucket,
                       const double *seconds, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct cost *cost = &analysis->costs.items[i];
        timeline_spread(analysis->timeline, cost->by_bin, seconds_of(bucket->start_ns),
                        seconds_of(bucket->end_ns), seconds[i]);
        cost->by_rank[bucket->rank] += seconds[i];
    }
}

void analyse_phases(struct analysis *analysis)
{
    const struct pivot *pivot = &analysis->run->pivot;
    size_t count = analysis->costs.count < MOST_COSTS ? analysis->costs.count : MOST_COSTS;
    for (size_t i = 0; i < count; i++) {
        analysis->costs.items[i].by_bin = memory_new(analysis->timeline.bins, sizeof(float));
        analysis->costs.items[i].by_rank = memory_new(pivot->ranks.count, sizeof(double));
    }
    analysis->sampled_by_bin = memory_new(analysis->timeline.bins, sizeof(float));
    double *busy = seconds_by_bucket(pivot), seconds[MOST_COSTS] = {0};
    array_each (bucket, &pivot->buckets)
        timeline_spread(analysis->timeline, analysis->sampled_by_bin, seconds_of(bucket->start_ns),
                        seconds_of(bucket->end_ns), busy[bucket->id]);
    free(busy);

    float *weights = cost_weights(analysis, count);
    array_each (sample, &pivot->samples) {
        const float *weight = weights + (size_t)function_at(pivot, sample->location) * count;
        double own = seconds_of(sample->weight);
        for (size_t i = 0; i < count; i++)
            seconds[i] += weight[i] * own;
        if (sample + 1 == pivot->samples.items + pivot->samples.count ||
            sample[1].bucket != sample->bucket) {
            add_bucket(analysis, &pivot->buckets.items[sample->bucket], seconds, count);
            memset(seconds, 0, sizeof seconds);
        }
    }
    free(weights);
}
