/* The phases that the application has marked: how often, how long, and their largest cost. */
#ifndef FIRN_ANALYSIS_PROFILE_PHASES_H
#define FIRN_ANALYSIS_PROFILE_PHASES_H

#include "analysis/profile/costs.h"

struct phase_summary {
    const char *name;
    const char *within; /* the phase that was always open around it, or NULL */
    int depth;          /* how many phases it lies within */
    /* `count` and `seconds` are each the largest of any rank. */
    int64_t count;
    struct quantity seconds;
    int64_t ranks; /* that marked it */
    double start_seconds;
    const struct cost *largest;    /* NULL with too few samples */
    struct quantity largest_share; /* of the phase's sampled time */
};

/* A phase comes after the one that it lies within, and else in the order of their first start. */
typedef ARRAY(struct phase_summary) phase_list;

/* Borrows the costs. */
phase_list phases_summarise(const struct profile *profile, const struct accounting *accounting,
                            const struct costs *costs);

#endif
