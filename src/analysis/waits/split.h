/* The run's time by kind. The whole is the wall time of all threads, less that in which they are
 * idle. Where the states of threads are unknown, it is their CPU time plus the wall time in which
 * no thread of a rank ran. In a parallel job it covers the sampled ranks. */
#ifndef FIRN_ANALYSIS_WAITS_SPLIT_H
#define FIRN_ANALYSIS_WAITS_SPLIT_H

#include "analysis/profile/costs.h"
#include "analysis/waits/waits.h"

struct time_share {
    const char *key, *label;
    struct quantity seconds, share;
};

struct time_split {
    struct time_share parts[PART_COUNT];
    const char *mpi_doubt; /* why the time in MPI may be more than was counted, or NULL */
};

struct time_split time_split_of(const struct profile *profile, const struct accounting *accounting,
                                const struct costs *costs, const struct states *states,
                                const struct waits *waits);

#endif
