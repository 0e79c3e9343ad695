#include "analysis/profile/callers.h"

#include "base/memory.h"
#include "base/units.h"

#define TOLERATED_CUT_STACK_SHARE 0.05

static bool is_inside_itself(const struct call_node *nodes, const struct call_node *node)
{
    for (int64_t at = node->parent; at != NO_ROW; at = nodes[at].parent)
        if (nodes[at].function == node->function)
            return true;
    return false;
}

static void add_caller(struct call_context *context, const struct call_node *parent, double seconds)
{
    array_each (caller, &context->callers) {
        if (caller->function == parent->function && caller->name == parent->name) {
            caller->seconds += seconds;
            return;
        }
    }
    *array_push(&context->callers) =
        (struct caller){.name = parent->name, .function = parent->function, .seconds = seconds};
}

static int by_falling_seconds(const void *a_pointer, const void *b_pointer)
{
    const struct caller *a = a_pointer, *b = b_pointer;
    int order = COMPARE(b->seconds, a->seconds);
    return order ? order : COMPARE(a->function, b->function);
}

static const char *lost_stacks_doubt(const struct profile *profile, struct pool *strings)
{
    const struct sample_totals *totals = &profile->totals;
    double lost = totals->lost_stacks / (totals->lost_stacks + totals->stacks);
    return lost > profile->run->manifest.thresholds.lost
               ? pool_printf(strings, "%s of the call stacks were lost", show_share(lost).text)
               : NULL;
}

static void share_among_callers(struct call_context *context, int64_t function,
                                const struct profile *profile, const struct accounting *accounting,
                                struct pool *strings)
{
    double stacks = profile->calls.stacks_by_function[function];
    const char *doubt = stacks < profile_floor(profile)
                            ? pool_printf(strings, "it rests on %.0f call stacks", stacks)
                            : lost_stacks_doubt(profile, strings);
    struct quantity own =
        sampled_seconds(accounting, "seconds", profile->by_function[function].weight);
    array_sort(&context->callers, by_falling_seconds);
    array_each (caller, &context->callers) {
        struct quantity seconds =
            quantity_doubt(sampled_seconds(accounting, "stack_seconds", caller->seconds), doubt);
        caller->share = quantity_ratio("share", UNIT_RATIO, seconds, own);
    }
}

static struct quantity inclusive_share(double seconds, const struct profile *profile,
                                       const struct accounting *accounting, struct pool *strings)
{
    const struct sample_totals *totals = &profile->totals;
    if (totals->stacks <= 0)
        return quantity_unavailable("share", UNIT_RATIO, "no call stack was sampled");
    double cut = totals->cut_stacks / totals->stacks;
    const char *doubt =
        cut > TOLERATED_CUT_STACK_SHARE
            ? pool_printf(strings, "%s of the call stacks are cut", show_share(cut).text)
            : lost_stacks_doubt(profile, strings);
    if (seconds > totals->weight) /* by rounding */
        seconds = totals->weight;
    return sampled_share(
        accounting, quantity_doubt(sampled_seconds(accounting, "stack_seconds", seconds), doubt));
}

struct call_context *call_contexts_of(const struct profile *profile,
                                      const struct accounting *accounting, struct pool *strings)
{
    struct call_context *contexts = memory_new(profile->hot_functions.count, sizeof *contexts);
    double *inclusive = memory_new(profile->hot_functions.count, sizeof *inclusive);
    const struct call_node *nodes = profile->calls.nodes.items;
    array_each (node, &profile->calls.nodes) {
        int64_t index = node->function == NO_ROW ? NO_ROW : profile->hot_index[node->function];
        if (index != NO_ROW && !is_inside_itself(nodes, node))
            inclusive[index] += node->weight;
        if (index != NO_ROW && node->own_weight > 0 && node->parent != CALL_ROOT)
            add_caller(&contexts[index], &nodes[node->parent], node->own_weight);
    }
    for (size_t i = 0; i < profile->hot_functions.count; i++) {
        contexts[i].inclusive_share = inclusive_share(inclusive[i], profile, accounting, strings);
        share_among_callers(&contexts[i], profile->hot_functions.items[i], profile, accounting,
                            strings);
    }
    free(inclusive);
    return contexts;
}
