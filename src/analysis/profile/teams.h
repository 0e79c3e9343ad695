/* The threads and ranks that ran each hot function, and its balance among them. */
#ifndef FIRN_ANALYSIS_PROFILE_TEAMS_H
#define FIRN_ANALYSIS_PROFILE_TEAMS_H

#include "analysis/profile/accounting.h"

struct team {
    int64_t threads;
    int64_t hosts; /* on which it ran */
    double cores;  /* that it kept busy at once on one of them */
    struct quantity imbalance;
    double busiest_thread_seconds;
    int64_t busiest_rank;  /* NO_ROW unless the imbalance is one among ranks */
    double excess_seconds; /* of that rank, or of the busiest thread, over the mean */
};

/* One for each hot function, in their order. The caller frees the array. */
struct team *teams_of(const struct profile *profile, const struct accounting *accounting);

#endif
