/* When the members of a ring have sent their last step, without going through the steps. */
#ifndef FIRN_SIM_RING_TIMES_H
#define FIRN_SIM_RING_TIMES_H

#include <stdint.h>

/* A member, and its connection to the next. */
struct ring_member {
    double start, sending, latency;
    double left; /* the result: when its last step has left */
};

/* A member sends a step once it has sent and received the one before. */
void ring_times(struct ring_member *ring, int32_t members, int32_t steps);

#endif
