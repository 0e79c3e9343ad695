#include "analysis/profile/call_tree.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"

struct edge {
    struct edge_key {
        int64_t parent, function;
        const char *name;
    } key;
};

struct call_tree_draft call_tree_begin(const struct pivot *pivot)
{
    struct call_tree_draft draft = {.pivot = pivot, .edges = MAP_OF(struct edge)};
    *array_push(&draft.tree.nodes) = (struct call_node){NO_ROW, NO_ROW, "all"};
    return draft;
}

static int64_t child_of(struct call_tree_draft *draft, int64_t parent, int64_t function,
                        const char *name)
{
    bool added;
    const struct edge *edge =
        map_add(&draft->edges, &(struct edge_key){parent, function, name}, &added);
    if (added)
        *array_push(&draft->tree.nodes) = (struct call_node){parent, function, name};
    return (int64_t)map_index(&draft->edges, edge) + 1;
}

int64_t call_tree_callee(struct call_tree_draft *draft, int64_t parent, int64_t function)
{
    if (draft->tree.nodes.items[parent].function == function)
        return parent; /* direct recursion is one box */
    return child_of(draft, parent, function, draft->pivot->functions.items[function].name);
}

int64_t call_tree_stand_in(struct call_tree_draft *draft, int64_t parent, const char *name)
{
    return child_of(draft, parent, NO_ROW, name);
}

/* The MPI layer's frames between a wrapper and the function that it wraps. */
static bool is_mpi_layer_frame(const struct pivot *pivot, int64_t function)
{
    return text_ends_with(module_of(pivot, function)->path, "/libfirn-mpi.so") &&
           strncasecmp(pivot->functions.items[function].name, "MPI_", strlen("MPI_")) != 0;
}

int64_t call_tree_stack(struct call_tree_draft *draft, int64_t frame, bool is_cut)
{
    static const char cut[] = "[stack cut]";
    const struct pivot *pivot = draft->pivot;
    const struct frame_row *frames = pivot->frames.items;
    int64_t path[MOST_FRAMES];
    size_t depth = 0;
    for (int seen = 0; frame != NO_ROW && seen < MOST_FRAMES;
         seen++, frame = frames[frame].parent) {
        int64_t function = function_at(pivot, frames[frame].location);
        if (!depth || !is_mpi_layer_frame(pivot, function))
            path[depth++] = function;
    }
    int64_t node =
        is_cut || frame != NO_ROW ? call_tree_stand_in(draft, CALL_ROOT, cut) : CALL_ROOT;
    while (depth > 0)
        node = call_tree_callee(draft, node, path[--depth]);
    return node;
}

struct call_tree call_tree_finish(struct call_tree_draft *draft)
{
    struct call_node *nodes = draft->tree.nodes.items;
    for (size_t i = draft->tree.nodes.count; i-- > 0;) {
        nodes[i].weight += nodes[i].own_weight;
        if (i != CALL_ROOT)
            nodes[nodes[i].parent].weight += nodes[i].weight;
    }
    map_free(&draft->edges);
    return draft->tree;
}

/* Samples are spread over the stacks of the same stratum, or else over those that differ from it
 * only in time_ns. */
struct stratum {
    int64_t function, rank, phase, time_ns;
};

struct drawn_stack {
    struct stratum stratum;
    int64_t node;
    double weight;
};

struct stack_range {
    const struct drawn_stack *first, *end;
};

/* A function's samples in one phase of the bucket in hand. */
struct own_sum {
    struct own_key {
        int64_t function, phase;
    } key;
    double weight;
};

struct builder {
    struct call_tree_draft draft;
    const struct pivot *pivot;
    struct chosen_metric metric;
    int64_t slot_ns; /* 0 unless stacks were merged, which leaves them no finer time */
    ARRAY(struct drawn_stack) stacks; /* by stratum */
    double *unplaced; /* of each function: the weight whose rank and phase have no stack of it */
};

static struct stratum stratum_of(const struct builder *builder, int64_t function, int64_t bucket,
                                 int64_t phase)
{
    const struct bucket_row *row = &builder->pivot->buckets.items[bucket];
    int64_t age_ns = row->start_ns - builder->pivot->ranks.items[row->rank].start_ns;
    return (struct stratum){function, row->rank, phase,
                            builder->slot_ns ? age_ns / builder->slot_ns * builder->slot_ns
                                             : age_ns};
}

static int compare_but_time(const struct stratum *a, const struct stratum *b)
{
    return a->function != b->function ? COMPARE(a->function, b->function)
           : a->rank != b->rank       ? COMPARE(a->rank, b->rank)
                                      : COMPARE(a->phase, b->phase);
}

static int compare_strata(const struct stratum *a, const struct stratum *b)
{
    int order = compare_but_time(a, b);
    return order ? order : COMPARE(a->time_ns, b->time_ns);
}

static int by_stratum_and_node(const void *a_pointer, const void *b_pointer)
{
    const struct drawn_stack *a = a_pointer, *b = b_pointer;
    int order = compare_strata(&a->stratum, &b->stratum);
    return order ? order : COMPARE(a->node, b->node);
}

static void list_stacks(struct builder *builder)
{
    const struct pivot *pivot = builder->pivot;
    bool *has_weight = memory_new(pivot->functions.count, sizeof *has_weight);
    each_sample (sample, &pivot->samples, builder->metric)
        has_weight[function_at(pivot, sample->location)] |= sample->weight > 0;
    each_sample (stack, &pivot->stacks, builder->metric) {
        int64_t leaf = function_at(pivot, pivot->frames.items[stack->frame].location);
        builder->draft.tree.stacks_by_function[leaf] += (double)stack->count;
        if (!has_weight[leaf] || !stack->count)
            continue;
        struct drawn_stack drawn = {stratum_of(builder, leaf, stack->bucket, stack->phase),
                                    call_tree_stack(&builder->draft, stack->frame, stack->cut),
                                    stack_weight(stack)};
        *array_push(&builder->stacks) = drawn;
    }
    free(has_weight);

    /* Stacks that differ only in their addresses or threads become one. */
    struct drawn_stack *last = NULL;
    array_sort(&builder->stacks, by_stratum_and_node);
    array_each (stack, &builder->stacks) {
        if (last && by_stratum_and_node(last, stack) == 0)
            last->weight += stack->weight;
        else
            *(last = last ? last + 1 : stack) = *stack;
    }
    builder->stacks.count = last ? (size_t)(last + 1 - builder->stacks.items) : 0;
}

static const struct drawn_stack *first_from(const struct builder *builder, struct stratum wanted)
{
    size_t low = 0, high = builder->stacks.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (compare_strata(&builder->stacks.items[middle].stratum, &wanted) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return builder->stacks.items + low;
}

/* Empty if the function has no stack in that rank and phase. */
static struct stack_range nearest_stacks(const struct builder *builder, struct stratum wanted)
{
    const struct drawn_stack *later = first_from(builder, wanted),
                             *end = builder->stacks.items + builder->stacks.count;
    bool has_later = later < end && compare_but_time(&later->stratum, &wanted) == 0,
         has_earlier =
             later > builder->stacks.items && compare_but_time(&later[-1].stratum, &wanted) == 0;
    if (has_earlier && (!has_later || wanted.time_ns - later[-1].stratum.time_ns <
                                          later->stratum.time_ns - wanted.time_ns))
        return (struct stack_range){first_from(builder, later[-1].stratum), later};
    struct stack_range range = {later, later};
    while (has_later && range.end < end &&
           compare_strata(&range.end->stratum, &later->stratum) == 0)
        range.end++;
    return range;
}

static double weight_of(struct stack_range range)
{
    double weight = 0;
    for (const struct drawn_stack *stack = range.first; stack < range.end; stack++)
        weight += stack->weight;
    return weight;
}

static void add_slice(struct builder *builder, int64_t bucket, struct own_key key, int64_t node,
                      double weight)
{
    if (node == NO_ROW)
        builder->unplaced[key.function] += weight;
    else
        builder->draft.tree.nodes.items[node].own_weight += weight;
    *array_push(&builder->draft.tree.slices) = (struct call_slice){
        (int32_t)bucket, (int32_t)key.phase, (int32_t)key.function, (int32_t)node, (float)weight};
}

static void spread(struct builder *builder, int64_t bucket, const struct own_sum *own)
{
    struct stack_range range = {0};
    if (builder->draft.tree.stacks_by_function[own->key.function] > 0)
        range =
            nearest_stacks(builder, stratum_of(builder, own->key.function, bucket, own->key.phase));
    if (range.first == range.end)
        add_slice(builder, bucket, own->key, NO_ROW, own->weight);
    double all = weight_of(range);
    for (const struct drawn_stack *stack = range.first; stack < range.end; stack++)
        add_slice(builder, bucket, own->key, stack->node, own->weight * stack->weight / all);
}

static void spread_bucket(struct builder *builder, int64_t bucket, struct map *sums)
{
    map_each (struct own_sum, own, sums)
        spread(builder, bucket, own);
    map_clear(sums);
}

static void spread_samples(struct builder *builder)
{
    struct map sums = MAP_OF(struct own_sum);
    int64_t bucket = NO_ROW;
    each_sample (sample, &builder->pivot->samples, builder->metric) {
        if (sample->bucket != bucket)
            spread_bucket(builder, bucket, &sums);
        bucket = sample->bucket;
        struct own_key key = {function_at(builder->pivot, sample->location), sample->phase};
        if (sample->weight > 0)
            ((struct own_sum *)map_add(&sums, &key, NULL))->weight +=
                metric_weight(builder->metric, sample);
    }
    spread_bucket(builder, bucket, &sums);
    map_free(&sums);
}

/* Spreads the `unplaced` weight over stacks from other ranks or phases, which is better than none
 * for the whole tree. The slices stay as they are, so no rank or phase is charged with it. */
static void place_the_rest(struct builder *builder)
{
    static const char no_stack[] = "[no stack sampled]";
    double *drawn = memory_new(builder->pivot->functions.count, sizeof *drawn);
    array_each (stack, &builder->stacks)
        drawn[stack->stratum.function] += stack->weight;
    array_each (stack, &builder->stacks) {
        int64_t function = stack->stratum.function;
        builder->draft.tree.nodes.items[stack->node].own_weight +=
            builder->unplaced[function] * stack->weight / drawn[function];
    }
    array_each (function, &builder->pivot->functions) {
        if (builder->unplaced[function->id] <= 0 || drawn[function->id] > 0)
            continue;
        int64_t caller = call_tree_stand_in(&builder->draft, CALL_ROOT, no_stack),
                node = call_tree_callee(&builder->draft, caller, function->id);
        builder->draft.tree.nodes.items[node].own_weight = builder->unplaced[function->id];
    }
    free(drawn);
}

struct call_tree call_tree_build(const struct pivot *pivot, struct chosen_metric metric,
                                 int64_t slot_ns)
{
    struct builder builder = {
        .draft = call_tree_begin(pivot),
        .pivot = pivot,
        .metric = metric,
        .unplaced = memory_new(pivot->functions.count, sizeof(double)),
    };
    each_sample (stack, &pivot->stacks, metric)
        builder.slot_ns = stack->merged ? slot_ns : builder.slot_ns;
    builder.draft.tree.stacks_by_function = memory_new(pivot->functions.count, sizeof(double));
    list_stacks(&builder);
    spread_samples(&builder);
    place_the_rest(&builder);
    array_free(&builder.stacks);
    free(builder.unplaced);
    return call_tree_finish(&builder.draft);
}

void call_tree_free(struct call_tree *tree)
{
    array_free(&tree->nodes);
    array_free(&tree->slices);
    free(tree->stacks_by_function);
}
