#include "run/pivot.h"

#include <math.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "run/schema.h"

struct pivot_totals pivot_totals(const struct pivot *pivot)
{
    struct pivot_totals totals = {0};
    double squares = 0;
    array_each (sample, &pivot->samples) {
        totals.samples += (double)sample->count;
        totals.sampled_seconds += seconds_of(sample->weight_ns);
        squares +=
            sample->count ? pow(seconds_of(sample->weight_ns), 2) / (double)sample->count : 0;
    }
    /* Kish's formula. */
    totals.effective_samples =
        squares > 0 ? fmin(round(pow(totals.sampled_seconds, 2) / squares), totals.samples)
                    : totals.samples;
    array_each (stack, &pivot->stacks) {
        totals.stacks += (double)stack->count;
        totals.cut_stacks += stack->cut ? (double)stack->count : 0;
        totals.merged_stacks += (double)stack->merged;
    }
    double lost_seconds = 0;
    array_each (bucket, &pivot->buckets) {
        totals.lost_samples += (double)bucket->lost_samples;
        totals.lost_stacks += (double)bucket->lost_stacks;
        totals.late_samples += (double)bucket->late_samples;
        totals.recorded_seconds = fmax(totals.recorded_seconds, seconds_of(bucket->end_ns));
        lost_seconds += seconds_of(bucket->throttled_ns);
    }
    array_each (rank, &pivot->ranks)
        totals.recorded_seconds =
            fmax(totals.recorded_seconds, seconds_of(rank->start_ns + rank->wall_ns));
    array_each (collector, &pivot->collectors)
        if (!text_equal(collector->sampler, SAMPLER_NONE) &&
            (!totals.agent.sampler || (!totals.agent.interrupt_ns && collector->interrupt_ns)))
            totals.agent = *collector;
    lost_seconds += totals.lost_samples * seconds_of(totals.agent.period_ns);
    if (lost_seconds > 0)
        totals.lost_share = lost_seconds / (lost_seconds + totals.sampled_seconds);
    return totals;
}

const char *module_label(const struct module_row *module)
{
    return text_equal(module->kind, KIND_GENERATED) ? GENERATED_CODE : path_base(module->path);
}

void pivot_free(struct pivot *pivot)
{
    for (const struct table_schema *table = pivot_schema; table->name; table++)
        table_replace(pivot, table, (struct rows){0});
}

const struct sim_rank_row *pivot_critical_rank(const struct pivot *pivot)
{
    const struct sim_rank_row *last = pivot->sim_ranks.items;
    array_each (rank, &pivot->sim_ranks)
        if (rank->last_node_ns > last->last_node_ns ||
            (rank->last_node_ns == last->last_node_ns &&
             rank->path_computing_ns > last->path_computing_ns))
            last = rank;
    return last;
}

int64_t pivot_path_computing_ns(const struct pivot *pivot)
{
    int64_t computing_ns = pivot_critical_rank(pivot)->path_computing_ns;
    array_each (rank, &pivot->sim_ranks)
        computing_ns = rank->computing_ns > computing_ns ? rank->computing_ns : computing_ns;
    return computing_ns;
}
