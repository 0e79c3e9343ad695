/* The parts of compare_runs that have files of their own. */
#ifndef FIRN_ANALYSIS_COMPARE_PARTS_H
#define FIRN_ANALYSIS_COMPARE_PARTS_H

#include "analysis/compare/comparison.h"

/* Fills in the totals, and the lists by rank, MPI function, collective and kernel. */
void list_differences(struct run_comparison *comparison);
/* Of all that makes the runs unfit to be compared. */
void add_warnings(struct run_comparison *comparison);
/* Whether --delay and --duration have left the same time of both runs to the sampler. Warns if they
 * have left anything out. */
bool are_sampled_alike(struct run_comparison *comparison);

#endif
