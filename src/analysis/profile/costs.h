/* Time in the user's own terms: in one of their hotspots, or in a library on their behalf. Not
 * `hack_digit`, but "formatting text under `Dump::write`". */
#ifndef FIRN_ANALYSIS_PROFILE_COSTS_H
#define FIRN_ANALYSIS_PROFILE_COSTS_H

#include "analysis/profile/hotspots.h"
#include "analysis/profile/runtimes.h"
#include "analysis/profile/timeline.h"

#define SMALL_FUNCTIONS "in many small functions"

enum cost_kind {
    COST_OWN,             /* a hotspot's own time */
    COST_LIBRARY,         /* a runtime's, under the user's function */
    COST_SMALL_FUNCTIONS, /* that of a module's functions under the floor */
};

struct cost {
    enum cost_kind kind;
    const char *name; /* the label of the user's function; NULL if no stack shows one */
    int64_t function; /* its row, or NO_ROW */
    const struct hotspot *hotspot;          /* that function's, or NULL */
    const char *activity, *advice;          /* NULL for a hotspot's own time */
    const struct library_activity *library; /* of COST_LIBRARY */
    enum time_part part;
    struct quantity seconds, share;
    double kernel_seconds;
    bool is_above_floor;
    float *by_bin;   /* its seconds over the timeline; NULL for a minor cost */
    double *by_rank; /* NULL for a minor cost */
    size_t serial;   /* in the order in which the costs were found */
};

struct costs {
    struct cost *items; /* by falling share */
    size_t count, capacity;
    float *sampled_by_bin;
    /* By call node and by function: the index in `items` plus one, or 0 for no cost. */
    size_t *of_node;
    size_t *of_function; /* where the callers make no difference, or are never known */
    struct pool strings;
};

/* Borrows the hotspots. */
struct costs costs_find(const struct profile *profile, const struct accounting *accounting,
                        const struct hotspots *hotspots, struct timeline timeline);
void costs_free(struct costs *costs);
/* NULL for time in a library whose caller is not known in that rank and phase. */
const struct cost *cost_of_slice(const struct costs *costs, const struct call_slice *slice);
/* Of each function's own time, the share that lies in the library costs that go with `cost`. The
 * caller frees them. */
double *cost_shares(const struct costs *costs, const struct profile *profile,
                    const struct cost *cost,
                    bool (*goes_with)(const struct cost *other, const struct cost *cost));
/* Its name without what tells it from its namesakes. */
const char *cost_function_name(const struct cost *cost, const struct pivot *pivot);
/* Appends "formatting text under `write`", or for a function's own time, "in `solve`". */
void cost_add_text(struct buffer *text, const struct cost *cost);

#endif
