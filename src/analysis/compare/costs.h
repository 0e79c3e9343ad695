/* How the costs that a report shows have changed from one measured run to another. */
#ifndef FIRN_ANALYSIS_COMPARE_COSTS_H
#define FIRN_ANALYSIS_COMPARE_COSTS_H

#include "analysis/compare/sides.h"
#include "base/map.h"

struct cost_change {
    const char *name;     /* a function, or as in "formatting text under write" */
    const char *label;    /* `name` for a sentence, with the function between backticks */
    const char *function; /* the user's, or NULL */
    const char *file;     /* its base name, by the new run if both have it; NULL with an activity */
    const char *activity; /* NULL for the function's own time */
    bool is_waiting;      /* for other ranks or threads, and so an effect of other changes */
    double samples[SIDES], seconds[SIDES], shares[SIDES];
    bool share_changed, time_changed; /* beyond the sampling error */
};

/* By falling change. */
typedef ARRAY(struct cost_change) cost_change_list;

/* The call trees laid over each other. Node 0 is the root, and a node comes after its parent. */
struct changed_call {
    struct changed_call_key {
        int64_t parent;
        const char *name; /* pooled */
    } key;
    double seconds[SIDES];
};

cost_change_list compare_costs(const struct analysis *const runs[SIDES], struct pool *strings);
/* A map of struct changed_call. */
struct map overlay_call_trees(const struct analysis *const runs[SIDES], struct pool *strings);
/* Whether it is that function's own time, or a library's under it. `function` may be NULL. */
bool is_cost_of(const struct cost_change *change, const char *function);
/* The sentence that names the largest change. After a cure, it guesses at no other cause. */
const char *describe_cost_changes(const cost_change_list *changes, bool is_cured,
                                  struct pool *strings);

#endif
