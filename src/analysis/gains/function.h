/* The time that belongs to a function that the user names. */
#ifndef FIRN_ANALYSIS_GAINS_FUNCTION_H
#define FIRN_ANALYSIS_GAINS_FUNCTION_H

#include "analysis/profile/states.h"

/* For each location, the share of its time that lies in the function, inlined or not, or in what
 * that calls. The name may lack its module or class. NULL if no sample has met such a function. The
 * caller frees the array. */
double *function_shares(const struct profile *profile, const struct states *states,
                        const char *name, struct error *err);

#endif
