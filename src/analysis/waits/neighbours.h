/* Who had the CPUs for which the job's threads waited: its own threads, or other jobs. */
#ifndef FIRN_ANALYSIS_WAITS_NEIGHBOURS_H
#define FIRN_ANALYSIS_WAITS_NEIGHBOURS_H

#include "analysis/profile/timeline.h"
#include "analysis/waits/threads.h"

enum taker {
    TAKER_OTHERS,
    TAKER_JOB,
    TAKERS,
};

struct cpu_waiting {
    double seconds; /* of all threads */
    /* Of the working thread that waits longest at each time, in the rank where that is most. */
    double held_seconds;
    int64_t rank;
    struct source_place place; /* where that rank's waiting threads run most */
    enum runtime spins_in;     /* if that is a runtime, which is called from `place` */
};

struct neighbours {
    struct cpu_waiting behind[TAKERS];
    double *behind_others; /* of each track */
    /* When the job's own threads were most in each other's way: how many were busy on that host,
     * and to how many CPUs those that waited were bound. */
    int64_t busy_threads, allowed_cpus;
    double useful_seconds; /* of the threads on that host, over the whole run */
};

struct neighbours neighbours_of(const struct profile *profile, const struct states *states,
                                const struct threads *threads, struct timeline timeline);
void neighbours_free(struct neighbours *neighbours);

#endif
