#include "analysis/waits/wall_tree.h"

#include <math.h>

static const char *const wait_labels[WAIT_KIND_COUNT] = {
    [WAIT_LOCK] = "[wait: lock]",       [WAIT_IO] = "[wait: I/O]",
    [WAIT_SLEEP] = "[wait: sleep]",     [WAIT_PIPE] = "[wait: pipe]",
    [WAIT_NETWORK] = "[wait: network]", [WAIT_CHILD] = "[wait: child]",
    [WAIT_OPENMP] = "[wait: OpenMP]",   [WAIT_GPU] = "[wait: GPU]",
    [WAIT_CPU] = "[wait: CPU]",         [WAIT_OTHER] = "[wait: other]",
};

static int64_t node_of(struct call_tree_draft *draft, const struct state_sample *sample)
{
    int64_t node = call_tree_stack(draft, sample->frame, sample->is_cut);
    return sample->frame == NO_ROW
               ? call_tree_callee(draft, node, function_at(draft->pivot, sample->location))
               : node;
}

static void add_weight(struct call_tree_draft *draft, int64_t node, double seconds)
{
    draft->tree.nodes.items[node].own_weight += seconds;
}

static void add_wait(struct call_tree_draft *draft, int64_t caller, enum wait_kind kind,
                     double seconds)
{
    add_weight(draft, call_tree_stand_in(draft, caller, wait_labels[kind]), seconds);
}

struct call_tree wall_tree_of(const struct states *states, const struct threads *threads,
                              const struct waits *waits)
{
    if (!states->are_known)
        return (struct call_tree){0};
    struct call_tree_draft draft = call_tree_begin(states->pivot);
    double unsampled = 0, runnable = 0;
    array_each (track, &states->pivot->tracks) {
        unsampled += threads->of_track[track->id].running;
        runnable += threads->of_track[track->id].runnable;
    }
    array_each (sample, &states->on_cpu) {
        add_weight(&draft, node_of(&draft, sample), sample->amount);
        unsampled -= sample->amount;
    }
    const state_sample_list *blocked = &states->of_kind[STATE_BLOCKED];
    array_each (sample, blocked) {
        double seconds = sample->amount * waits->counted_shares[sample - blocked->items];
        if (seconds > 0)
            add_wait(&draft, sample->frame == NO_ROW ? CALL_ROOT : node_of(&draft, sample),
                     wait_kind_of(states, sample), seconds);
    }
    add_wait(&draft, CALL_ROOT, WAIT_CPU, runnable);
    add_weight(&draft, call_tree_stand_in(&draft, CALL_ROOT, "[running, not sampled]"),
               fmax(0, unsampled));
    return call_tree_finish(&draft);
}

const char *wait_of_node(const struct call_node *node)
{
    for (enum wait_kind kind = 0; kind < WAIT_KIND_COUNT; kind++)
        if (node->name == wait_labels[kind])
            return wait_kind_names[kind];
    return NULL;
}
