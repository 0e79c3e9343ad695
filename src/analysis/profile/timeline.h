/* The one grid of time on which costs, counters and sensors are shown. */
#ifndef FIRN_ANALYSIS_PROFILE_TIMELINE_H
#define FIRN_ANALYSIS_PROFILE_TIMELINE_H

#include "analysis/profile/profile.h"

enum {
    MOST_TIMELINE_EVENTS = 64
};

struct timeline {
    size_t bins;
    double bin_seconds;
    double start_seconds; /* of the first bin, after the first launch */
};

/* As fine as the counters were read, and as memory allows. */
struct timeline timeline_choose(const struct profile *profile);
/* Adds an amount to the bins from one time to another, evenly. */
void timeline_spread(struct timeline timeline, float *bins, double from, double to, double amount);
/* The share of each bin that the first rank to have the phase spends in it. The caller frees them.
 */
float *timeline_of_phase(struct timeline timeline, const struct pivot *pivot, const char *name);

#endif
