/* What has changed from one run to another. Either may be measured or simulated. */
#ifndef FIRN_ANALYSIS_COMPARE_COMPARISON_H
#define FIRN_ANALYSIS_COMPARE_COMPARISON_H

#include "analysis/compare/advice.h"
#include "analysis/compare/costs.h"
#include "analysis/compare/scaling.h"

struct difference {
    const char *name;
    enum unit unit;
    double values[SIDES]; /* NaN where a run lacks it */
};

typedef ARRAY(struct difference) difference_list;

struct run_comparison {
    struct side sides[SIDES];
    const struct run *runs[SIDES];
    struct pool strings;

    difference_list totals;                           /* the first is the time */
    difference_list ranks, mpi, collectives, kernels; /* by falling change */
    cost_change_list costs;
    struct map calls; /* struct changed_call */
    struct scaling scaling;
    struct advice_outcome advice;
    ARRAY(const char *) warnings;
    const char *text;
    const char *run_texts[SIDES]; /* which run each is */
    const char *costs_text;       /* NULL unless both runs have samples */
};

/* Borrows the analyses of both sides. */
void compare_runs(struct run_comparison *comparison, struct side base, struct side new);
void run_comparison_free(struct run_comparison *comparison);
/* Why the time of one of the runs proves nothing, or NULL. */
const char *find_failure(struct run_comparison *comparison);
/* Why the new run is over so many percent slower, or NULL. */
const char *find_regression(struct run_comparison *comparison, double percent);

#endif
