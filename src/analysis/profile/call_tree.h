/* The call tree of a profile. Only some samples have a stack, so the others are spread over the
 * stacks of the same function, rank and phase that are nearest in time. The tree therefore agrees
 * with the functions' own weights by construction. */
#ifndef FIRN_ANALYSIS_PROFILE_CALL_TREE_H
#define FIRN_ANALYSIS_PROFILE_CALL_TREE_H

#include "run/pivot.h"

enum {
    CALL_ROOT = 0,
    MOST_FRAMES = 1024, /* that are followed of one stack; the agent records fewer */
};

struct chosen_metric {
    int64_t row;     /* NO_ROW matches no sample */
    double per_unit; /* stored weights in one base unit */
};

/* Visits the rows of the samples or of the stacks that are of the metric. */
#define each_sample(item, table, chosen) \
    array_each (item, table)             \
        if ((item)->metric == (chosen).row)

static inline double metric_weight(struct chosen_metric metric, const struct sample_row *sample)
{
    return (double)sample->weight / metric.per_unit;
}

/* A node comes after its parent. */
struct call_node {
    int64_t parent;
    int64_t function; /* NO_ROW for the root and the stand-ins for unknown callers */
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
/* The functions of a stack, from the innermost outwards. Sets *is_cut if there are too many. */
size_t call_path(const struct pivot *pivot, int64_t frame, int64_t path[MOST_FRAMES], bool *is_cut);
/* Gives each node its weight from the own weights. */
void call_tree_sum(struct call_tree *tree);
void call_tree_free(struct call_tree *tree);

#endif
