/* The wall time that a job gains if some of its code takes less. A thread or a rank that would only
 * wait for longer gains nothing. */
#ifndef FIRN_ANALYSIS_GAINS_GAINS_H
#define FIRN_ANALYSIS_GAINS_GAINS_H

#include "analysis/parallel/ranks.h"

/* Borrows all. */
struct gains *gains_new(const struct profile *profile, const struct threads *threads,
                        const rank_list *ranks);
void gains_free(struct gains *gains);

/* `saved` has, for each location, the share of its time that goes. */
double gains_seconds(struct gains *gains, const double *saved);
/* Whether gains come from a replay of the job's trace. */
bool gains_are_replayed(const struct gains *gains);
/* Of a traced job: for each call, the time that goes from the computing before it. The caller frees
 * the array. */
int64_t *gains_before_calls(struct gains *gains, const double *saved);

#endif
