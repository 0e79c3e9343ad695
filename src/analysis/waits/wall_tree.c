#include "analysis/waits/wall_tree.h"

#include "analysis/profile/sums.h"
#include "base/memory.h"

/* Below the functions' rows, as the keys of nodes. */
#define KEY_OF_WAIT(kind) (-1 - (int64_t)(kind))
enum {
    KEY_CUT = -1 - WAIT_KIND_COUNT,
    KEY_UNSAMPLED = KEY_CUT - 1,
};

static const char *const wait_labels[WAIT_KIND_COUNT] = {
    [WAIT_LOCK] = "[wait: lock]",       [WAIT_IO] = "[wait: I/O]",
    [WAIT_SLEEP] = "[wait: sleep]",     [WAIT_PIPE] = "[wait: pipe]",
    [WAIT_NETWORK] = "[wait: network]", [WAIT_CHILD] = "[wait: child]",
    [WAIT_OPENMP] = "[wait: OpenMP]",   [WAIT_GPU] = "[wait: GPU]",
    [WAIT_CPU] = "[wait: CPU]",         [WAIT_OTHER] = "[wait: other]",
};

struct builder {
    struct call_tree tree;
    const struct pivot *pivot;
    struct map edges; /* entry n leads to node n + 1 */
};

static int64_t child_of(struct builder *builder, int64_t parent, int64_t key)
{
    if (key >= 0 && builder->tree.nodes.items[parent].function == key)
        return parent; /* direct recursion is one box */
    bool added;
    const void *edge = map_add(&builder->edges, (int64_t[]){parent, key, 0}, &added);
    if (added)
        *array_push(&builder->tree.nodes) =
            (struct call_node){parent, key >= 0 ? key : NO_ROW,
                               key >= 0               ? builder->pivot->functions.items[key].name
                               : key == KEY_CUT       ? "[stack cut]"
                               : key == KEY_UNSAMPLED ? "[running, not sampled]"
                                                      : wait_labels[-1 - key]};
    return (int64_t)map_index(&builder->edges, edge) + 1;
}

static int64_t node_of(struct builder *builder, const struct state_sample *sample)
{
    const struct pivot *pivot = builder->pivot;
    int64_t path[MOST_FRAMES];
    bool is_cut = sample->is_cut;
    size_t depth = call_path(pivot, sample->frame, path, &is_cut);
    int64_t node = is_cut ? child_of(builder, CALL_ROOT, KEY_CUT) : CALL_ROOT;
    if (!depth)
        path[depth++] = function_at(pivot, sample->location);
    while (depth > 0)
        node = child_of(builder, node, path[--depth]);
    return node;
}

static void add_weight(struct builder *builder, int64_t node, double seconds)
{
    builder->tree.nodes.items[node].own_weight += seconds;
}

struct call_tree wall_tree_of(const struct states *states, const struct threads *threads,
                              const struct waits *waits)
{
    struct builder builder = {.pivot = states->pivot, .edges = MAP_OF(struct keyed_sum)};
    if (!states->are_known)
        return builder.tree;
    *array_push(&builder.tree.nodes) = (struct call_node){NO_ROW, NO_ROW, "all"};
    double unsampled = 0, runnable = 0;
    array_each (track, &states->pivot->tracks) {
        unsampled += threads->of_track[track->id].running;
        runnable += threads->of_track[track->id].runnable;
    }
    array_each (sample, &states->on_cpu) {
        add_weight(&builder, node_of(&builder, sample), sample->amount);
        unsampled -= sample->amount;
    }
    const state_sample_list *blocked = &states->of_kind[STATE_BLOCKED];
    array_each (sample, blocked) {
        double seconds = sample->amount * waits->counted_shares[sample - blocked->items];
        int64_t caller =
            seconds > 0 && sample->frame != NO_ROW ? node_of(&builder, sample) : CALL_ROOT;
        if (seconds > 0)
            add_weight(&builder,
                       child_of(&builder, caller, KEY_OF_WAIT(wait_kind_of(states, sample))),
                       seconds);
    }
    add_weight(&builder, child_of(&builder, CALL_ROOT, KEY_OF_WAIT(WAIT_CPU)), runnable);
    add_weight(&builder, child_of(&builder, CALL_ROOT, KEY_UNSAMPLED),
               unsampled > 0 ? unsampled : 0);
    call_tree_sum(&builder.tree);
    map_free(&builder.edges);
    return builder.tree;
}

const char *wait_of_node(const struct call_node *node)
{
    for (enum wait_kind kind = 0; kind < WAIT_KIND_COUNT; kind++)
        if (node->name == wait_labels[kind])
            return wait_kind_names[kind];
    return NULL;
}
