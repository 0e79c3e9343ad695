/* Page faults and their cost by function, the job's peak, and memory that keeps growing. */
#ifndef FIRN_ANALYSIS_WAITS_MEMORY_H
#define FIRN_ANALYSIS_WAITS_MEMORY_H

#include "analysis/parallel/counters.h"
#include "analysis/profile/states.h"

struct faulting_function {
    struct source_place place;
    double faults, seconds;
};

struct memory_use {
    struct quantity peak_bytes; /* of the whole job at one time */
    struct quantity faults, fault_seconds;
    double release_seconds;                    /* in giving memory back to the kernel */
    double held_seconds;                       /* by both, of wall time */
    ARRAY(struct faulting_function) functions; /* by falling time */
    struct source_place releaser;
    bool only_fills;       /* it grows into memory that it has reserved at once */
    bool is_touched_again; /* the same amount of memory is faulted in over and over */

    /* Of the rank that grows most, if it does so from its start to its end; else 0. */
    double growth_bytes, growth_seconds;
    int64_t growing_rank;
    const struct faulting_function *grower; /* may be NULL */
};

struct memory_use memory_use_of(const struct profile *profile, const struct accounting *accounting,
                                const struct states *states, const counter_list *counters,
                                struct timeline timeline);
void memory_use_free(struct memory_use *memory);

#endif
