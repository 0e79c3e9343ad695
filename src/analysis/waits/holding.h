/* How far one wait holds up one rank. */
#ifndef FIRN_ANALYSIS_WAITS_HOLDING_H
#define FIRN_ANALYSIS_WAITS_HOLDING_H

#include "analysis/waits/waits.h"

/* Time of one thread in one bucket and one wait. */
struct stretch {
    int32_t wait, track, bucket;
    bool is_blocked, is_alone; /* one that is not blocked is on a CPU, inside the call */
    bool is_standing_by; /* a worker of a DataLoader, or a thread of gloo, has nothing to do */
    double seconds;
    double counted_share; /* the result */
};

typedef ARRAY(struct stretch) stretch_list;

/* Sets what each wait counts and holds up, and each stretch's counted_share. */
void weigh_waits(struct wait *waits, stretch_list *stretches, const struct profile *profile,
                 const struct threads *threads, const struct openmp *openmp);

#endif
