/* The call tree, and from it callers and inclusive time. Only some samples have a stack, so each
 * function's time is spread over its stacks: the tree agrees with the hotspots by construction. */
#include <string.h>

#include "analysis/steps.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"

#define TOLERATED_CUT_SHARE 0.05
enum {
    ROOT = 0,
    /* Stand-ins for callers that are not known. */
    CUT_STACK = -2,
    NO_STACK = -3,
};

struct edge {
    struct edge_key {
        int64_t parent, function;
    } key;
};

struct builder {
    struct analysis *analysis;
    const struct pivot *pivot;
    struct map edges; /* entry n leads to node n + 1 */
    double *stacks_by_function;
};

static int64_t child_of(struct builder *builder, int64_t parent, int64_t function)
{
    struct analysis *analysis = builder->analysis;
    if (function >= 0 && analysis->call_tree.items[parent].function == function)
        return parent; /* direct recursion is one box */
    bool added;
    const struct edge *edge =
        map_add(&builder->edges, &(struct edge_key){parent, function}, &added);
    if (added) {
        struct call_node *node = array_push(&analysis->call_tree);
        *node = (struct call_node){.parent = parent, .function = function >= 0 ? function : NO_ROW};
        if (function >= 0)
            node->name = builder->pivot->functions.items[function].name;
        else
            node->name = function == CUT_STACK ? "[stack cut]" : "[no stack sampled]";
    }
    return (int64_t)map_index(&builder->edges, edge) + 1;
}

/* The MPI layer's frames between a wrapper and the function that it wraps. */
static bool is_plumbing(const struct pivot *pivot, int64_t function)
{
    return text_ends_with(module_of(pivot, function)->path, "/libfirn-mpi.so") &&
           strncasecmp(pivot->functions.items[function].name, "MPI_", strlen("MPI_")) != 0;
}

static int64_t node_of_stack(struct builder *builder, const struct stack_row *stack)
{
    const struct frame_row *frames = builder->pivot->frames.items;
    int64_t path[MOST_FRAMES], at = stack->frame;
    size_t depth = 0;
    for (int seen = 0; at != NO_ROW && seen < MOST_FRAMES; seen++, at = frames[at].parent) {
        int64_t function = function_at(builder->pivot, frames[at].location);
        if (!depth || !is_plumbing(builder->pivot, function))
            path[depth++] = function;
    }
    int64_t node = stack->cut || at != NO_ROW ? child_of(builder, ROOT, CUT_STACK) : ROOT;
    while (depth > 0)
        node = child_of(builder, node, path[--depth]);
    return node;
}

static int64_t leaf_of(const struct pivot *pivot, const struct stack_row *stack)
{
    return function_at(pivot, pivot->frames.items[stack->frame].location);
}

static void build_tree(struct builder *builder)
{
    struct analysis *analysis = builder->analysis;
    const struct pivot *pivot = builder->pivot;
    double *seconds = seconds_by_function(pivot), *stacks = builder->stacks_by_function;
    *array_push(&analysis->call_tree) =
        (struct call_node){.parent = NO_ROW, .function = NO_ROW, .name = "all"};
    double *weights = memory_new(pivot->functions.count, sizeof *weights);
    array_each (stack, &pivot->stacks) {
        stacks[leaf_of(pivot, stack)] += (double)stack->count;
        weights[leaf_of(pivot, stack)] += stack_weight(stack);
    }
    array_each (stack, &pivot->stacks) {
        int64_t leaf = leaf_of(pivot, stack);
        if (seconds[leaf] <= 0 || stack->count == 0)
            continue;
        int64_t node = node_of_stack(builder, stack);
        analysis->call_tree.items[node].own_seconds +=
            seconds[leaf] * stack_weight(stack) / weights[leaf];
    }
    array_each (function, &pivot->functions) {
        if (seconds[function->id] <= 0 || stacks[function->id] > 0)
            continue;
        int64_t node = child_of(builder, child_of(builder, ROOT, NO_STACK), function->id);
        analysis->call_tree.items[node].own_seconds = seconds[function->id];
    }
    struct call_node *nodes = analysis->call_tree.items;
    for (size_t i = analysis->call_tree.count; i-- > 0;) {
        nodes[i].seconds += nodes[i].own_seconds;
        if (i != ROOT)
            nodes[nodes[i].parent].seconds += nodes[i].seconds;
    }
    free(weights);
    free(seconds);
}

static bool is_inside_itself(const struct call_node *nodes, const struct call_node *node)
{
    for (int64_t at = node->parent; at != NO_ROW; at = nodes[at].parent)
        if (nodes[at].function == node->function)
            return true;
    return false;
}

static void add_caller(struct hotspot *hotspot, const struct call_node *parent, double seconds)
{
    array_each (caller, &hotspot->callers) {
        if (caller->function == parent->function && caller->name == parent->name) {
            caller->seconds += seconds;
            return;
        }
    }
    *array_push(&hotspot->callers) =
        (struct caller){.name = parent->name, .function = parent->function, .seconds = seconds};
}

static int by_falling_seconds(const void *a_pointer, const void *b_pointer)
{
    const struct caller *a = a_pointer, *b = b_pointer;
    int order = COMPARE(b->seconds, a->seconds);
    return order ? order : COMPARE(a->function, b->function);
}

static const char *lost_stacks_doubt(struct analysis *analysis)
{
    const struct pivot_totals *totals = &analysis->totals;
    double lost = totals->lost_stacks / (totals->lost_stacks + totals->stacks);
    return lost > analysis->run->manifest.thresholds.lost
               ? pool_printf(&analysis->strings, "%s of the call stacks were lost",
                             show_share(lost).text)
               : NULL;
}

static void finish_callers(struct analysis *analysis, struct hotspot *hotspot, double stacks)
{
    const char *doubt =
        stacks < analysis->run->manifest.thresholds.floor_samples
            ? pool_printf(&analysis->strings, "it rests on %.0f call stacks", stacks)
            : lost_stacks_doubt(analysis);
    array_sort(&hotspot->callers, by_falling_seconds);
    array_each (caller, &hotspot->callers) {
        struct quantity seconds =
            quantity_doubt(sampled_seconds(analysis, "stack_seconds", caller->seconds), doubt);
        caller->share = quantity_ratio("share", UNIT_RATIO, seconds, hotspot->seconds);
    }
}

static struct quantity inclusive_share(struct analysis *analysis, double seconds)
{
    const struct pivot_totals *totals = &analysis->totals;
    if (totals->stacks <= 0)
        return quantity_unavailable("share", UNIT_RATIO, "no call stack was sampled");
    double cut = totals->cut_stacks / totals->stacks;
    const char *doubt =
        cut > TOLERATED_CUT_SHARE
            ? pool_printf(&analysis->strings, "%s of the call stacks are cut", show_share(cut).text)
            : lost_stacks_doubt(analysis);
    if (seconds > totals->sampled_seconds) /* by rounding */
        seconds = totals->sampled_seconds;
    return sampled_share(
        analysis, quantity_doubt(sampled_seconds(analysis, "stack_seconds", seconds), doubt));
}

void analyse_calls(struct analysis *analysis)
{
    const struct pivot *pivot = &analysis->run->pivot;
    struct builder builder = {
        .analysis = analysis,
        .pivot = pivot,
        .edges = MAP_OF(struct edge),
        .stacks_by_function = memory_new(pivot->functions.count, sizeof(double)),
    };
    build_tree(&builder);

    const struct call_node *nodes = analysis->call_tree.items;
    double *inclusive = memory_new(pivot->functions.count, sizeof *inclusive);
    array_each (node, &analysis->call_tree) {
        struct hotspot *hotspot = analysis_hotspot(analysis, node->function);
        if (hotspot && !is_inside_itself(nodes, node))
            inclusive[node->function] += node->seconds;
        if (hotspot && node->own_seconds > 0 && node->parent != ROOT)
            add_caller(hotspot, &nodes[node->parent], node->own_seconds);
    }
    array_each (hotspot, &analysis->hotspots) {
        hotspot->inclusive_share = inclusive_share(analysis, inclusive[hotspot->function->id]);
        finish_callers(analysis, hotspot, builder.stacks_by_function[hotspot->function->id]);
    }
    free(inclusive);
    free(builder.stacks_by_function);
    map_free(&builder.edges);
}
