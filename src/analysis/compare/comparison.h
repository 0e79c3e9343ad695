/* What has changed from one run to another. Either may be measured or simulated. */
#ifndef FIRN_ANALYSIS_COMPARE_COMPARISON_H
#define FIRN_ANALYSIS_COMPARE_COMPARISON_H

#include "analysis/analysis.h"
#include "analysis/simulation/simulation.h"

enum {
    BASE,
    NEW,
    SIDES,
};

/* One of the two is NULL. */
struct side {
    const struct analysis *measured;
    const struct sim_analysis *simulated;
};

struct difference {
    const char *name;
    enum unit unit;
    double values[SIDES]; /* NaN where a run lacks it */
};

typedef ARRAY(struct difference) difference_list;

struct hotspot_change {
    const char *name, *file;
    double samples[SIDES], seconds[SIDES], shares[SIDES];
    bool share_changed, time_changed; /* beyond the sampling error */
};

/* The call trees laid over each other. Node 0 is the root, and a node comes after its parent. */
struct changed_call {
    struct changed_call_key {
        int64_t parent;
        const char *name; /* pooled */
    } key;
    double seconds[SIDES];
};

struct run_comparison {
    struct side sides[SIDES];
    const struct run *runs[SIDES];
    struct pool strings;

    difference_list totals;                  /* the first is the time */
    difference_list ranks, mpi, collectives; /* by falling change */
    ARRAY(struct hotspot_change) hotspots;   /* likewise */
    struct map calls;
    ARRAY(const char *) warnings;
    const char *text, *hotspots_text; /* the second is NULL unless both runs have samples */
};

/* Borrows both. */
void compare_runs(struct run_comparison *comparison, struct side base, struct side new);
void run_comparison_free(struct run_comparison *comparison);
/* As a share of the first value. */
double change_of(const double values[SIDES]);
/* Why the time of one of the runs proves nothing, or NULL. */
const char *find_failure(struct run_comparison *comparison);
/* Why the new run is over so many percent slower, or NULL. */
const char *find_regression(struct run_comparison *comparison, double percent);

/* Part of compare_runs. */
void compare_hotspots(struct run_comparison *comparison);

#endif
