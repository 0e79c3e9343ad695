/* The intervals in which a traced job computes, each before one of its calls, and what the samples
 * that fell into them say of the code that runs there. */
#ifndef FIRN_ANALYSIS_GAINS_INTERVALS_H
#define FIRN_ANALYSIS_GAINS_INTERVALS_H

#include "run/pivot.h"

/* Borrows the pivot. */
struct intervals *intervals_new(const struct pivot *pivot);
void intervals_free(struct intervals *intervals); /* accepts NULL */

/* Shares each rank's gain, in seconds, out among its intervals, by how much of the saved locations
 * they hold. Returns nanoseconds for each call; the caller frees them. */
int64_t *intervals_share_out(const struct intervals *intervals, const double *saved,
                             const double *gain_of_rank);

#endif
