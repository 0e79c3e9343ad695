#include <math.h>
#include <string.h>

#include "analysis/card/steps.h"

#define MOST_RATES 2e6
#define SHORTEST_STEP_SHARE 0.6

/* The growth of a node's counters up to one time, or within one grain. */
struct rate_sum {
    struct rate_key {
        const struct node *node;
        double time;
    } key;
    double growth, from, to;
    /* Without a grain, rates are summed: a counter that has missed a sample takes a longer step. */
    double rate;
    size_t steps;
    bool is_short; /* it lacks a counter that the times before and after it have */
};

struct rate_builder rates_begin(const struct scope *scope)
{
    double affordable = (scope->end - scope->start) * (double)scope->fleet.nodes.count / MOST_RATES;
    return (struct rate_builder){MAP_OF(struct rate_sum),
                                 affordable > scope->interval ? affordable : 0};
}

/* Between two scrapes that come close together a counter hardly moves, or only by a tick. Such a
 * step goes with the next. */
void rates_add(struct rate_builder *builder, struct channel_summary *summary,
               const struct readings *steps)
{
    const struct node *node = summary->channel.node;
    for (size_t i = 0; i < steps->count; i++) {
        bool goes_on = summary->tally.time != 0 && summary->last.time == steps->starts[i];
        double from = goes_on ? summary->tally.time : steps->starts[i], to = steps->times[i],
               growth = summary->scale * steps->values[i] + (goes_on ? summary->tally.value : 0);
        bool is_short = summary->channel.has_several_series &&
                        to - from < SHORTEST_STEP_SHARE * summary->channel.step;
        summary->tally =
            is_short && !isnan(growth) ? (struct sample){from, growth} : (struct sample){0};
        summary->last.time = to;
        if (is_short || isnan(growth))
            continue;
        struct rate_key key = {node, builder->grain > 0 ? ceil(to / builder->grain) : to};
        struct rate_sum *sum = map_add(&builder->sums, &key, NULL);
        sum->growth += growth;
        sum->rate += growth / (to - from);
        sum->from = sum->steps++ ? fmin(sum->from, from) : from;
        sum->to = fmax(sum->to, to);
    }
}

/* Where a counter's reading was dropped, the sum of the others is not the node's rate. */
static void find_short_sums(struct rate_sum *sums, size_t count)
{
    for (size_t i = 0, most = 0; i < count; i++) {
        most = i && sums[i].key.node == sums[i - 1].key.node ? most : 0;
        sums[i].is_short = sums[i].steps < most;
        most = sums[i].is_short ? most : sums[i].steps;
    }
    for (size_t i = count, most = 0; i-- > 0;) {
        most = i + 1 < count && sums[i].key.node == sums[i + 1].key.node ? most : 0;
        sums[i].is_short &= sums[i].steps < most;
        most = sums[i].steps > most ? sums[i].steps : most;
    }
}

static int by_node_and_time(const void *a_pointer, const void *b_pointer)
{
    const struct rate_key *a = a_pointer, *b = b_pointer;
    return a->node != b->node ? strcmp(a->node->name, b->node->name) : COMPARE(a->time, b->time);
}

void rates_finish(struct rate_builder *builder,
                  void (*take)(const struct node *node, double time, double rate, void *context),
                  void *context)
{
    if (builder->sums.count)
        qsort(builder->sums.entries, builder->sums.count, sizeof(struct rate_sum),
              by_node_and_time);
    if (builder->grain == 0)
        find_short_sums(builder->sums.entries, builder->sums.count);
    map_each (struct rate_sum, sum, &builder->sums)
        if (!sum->is_short)
            take(sum->key.node, sum->to,
                 builder->grain > 0 ? sum->growth / (sum->to - sum->from) : sum->rate, context);
    map_free(&builder->sums);
}
