/* Where OpenMP's threads work and wait, whether they spin or sleep. Seconds are summed over
 * threads, and those called `held` are wall time, in the rank that has most. */
#ifndef FIRN_ANALYSIS_WAITS_OPENMP_H
#define FIRN_ANALYSIS_WAITS_OPENMP_H

#include "analysis/waits/threads.h"

struct openmp_region {
    int64_t function;
    struct source_place place;
    double work_seconds;
    double busiest_seconds, mean_seconds; /* of a thread's work, summed over processes */
    double barrier_seconds;
    double critical_seconds;            /* waiting for a critical section or a lock */
    struct source_place critical_place; /* where most of that is */
    struct placed_amount hottest;       /* the function with the most of its work */
    double locked_seconds;              /* of the work, at locks that are not OpenMP's */
    double held_by_barrier, held_by_critical;
};

struct openmp {
    int64_t threads; /* of the largest team; 0 if the job makes no real use of OpenMP */
    ARRAY(struct openmp_region) regions;  /* by falling time */
    double master_seconds;                /* the life of the threads that open regions */
    double serial_seconds;                /* of that, outside them */
    double idle_seconds;                  /* that the others wait meanwhile */
    double held_by_serial;                /* computing outside regions */
    struct placed_amount serial_function; /* with the most of that, over all ranks */
    bool *is_in_team;                     /* of each track */
};

struct openmp openmp_of(const struct states *states, const struct threads *threads);
void openmp_free(struct openmp *openmp);

#endif
