/* The times of a run's collectives and transfers, class by class. */
#ifndef FIRN_COMM_TIMINGS_H
#define FIRN_COMM_TIMINGS_H

#include "run/pivot.h"

enum timing_statistic {
    TIMING_MEAN,
    TIMING_P50,
    TIMING_P99,
    TIMING_P99_9,
    TIMING_P100,
    TIMING_COUNT,
};

extern const char *const timing_names[TIMING_COUNT];

struct timing {
    /* Any one of the class; for transfers, the class's size limit and mean ideal time. */
    struct collective_row sample;
    int64_t count;
    double ns[TIMING_COUNT];
};

typedef ARRAY(struct timing) timing_list;

/* The collectives that every member has finished, by type, size and number of members. */
timing_list timings_of(const struct pivot *pivot);
/* The transfers, classed by size in powers of four. */
timing_list timings_of_transfers(const struct pivot *pivot);
double timing_seconds(const struct timing *timing);
/* Sorts by timing_seconds, the largest first. */
void timings_rank(timing_list *timings);

#endif
