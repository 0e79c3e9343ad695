/* The call tree of a profile. Only some samples have a stack, so the others are spread over the
 * stacks of the same function, rank and phase that are nearest in time. The tree therefore agrees
 * with the functions' own weights by construction. */
#ifndef FIRN_ANALYSIS_PROFILE_CALL_TREE_H
#define FIRN_ANALYSIS_PROFILE_CALL_TREE_H

#include "analysis/profile/metric.h"
#include "base/map.h"

enum {
    CALL_ROOT = 0,
    MOST_FRAMES = 1024, /* that are followed of one stack; the agent records fewer */
};

/* A node comes after its parent. */
struct call_node {
    int64_t parent;
    int64_t function; /* NO_ROW for the root and the stand-ins */
    const char *name;
    double weight, own_weight;
};

/* A function's own weight below one chain of callers, in one bucket and phase. There are millions
 * in a large job. */
struct call_slice {
    int32_t bucket, phase, function;
    int32_t node; /* NO_ROW if only other ranks or phases have a stack of the function */
    float weight;
};

struct call_tree {
    ARRAY(struct call_node) nodes;
    ARRAY(struct call_slice) slices; /* in order of bucket */
    double *stacks_by_function;      /* how many end in each */
};

/* `slot_ns` is pivot_merged_slot_ns of the whole run. */
struct call_tree call_tree_build(const struct pivot *pivot, struct chosen_metric metric,
                                 int64_t slot_ns);
void call_tree_free(struct call_tree *tree);

/* A tree under construction. The functions that return a node add it if it is new. */
struct call_tree_draft {
    struct call_tree tree;
    const struct pivot *pivot;
    struct map edges; /* entry n leads to node n + 1 */
};

struct call_tree_draft call_tree_begin(const struct pivot *pivot);
int64_t call_tree_callee(struct call_tree_draft *draft, int64_t parent, int64_t function);
/* A node that is no function, such as "[wait: lock]". It is known by the address of its name. */
int64_t call_tree_stand_in(struct call_tree_draft *draft, int64_t parent, const char *name);
/* The node at which a stack ends. With NO_ROW, the one under which it would begin. */
int64_t call_tree_stack(struct call_tree_draft *draft, int64_t frame, bool is_cut);
/* Gives each node its weight from the own weights, and frees the rest of the draft. */
struct call_tree call_tree_finish(struct call_tree_draft *draft);

#endif
