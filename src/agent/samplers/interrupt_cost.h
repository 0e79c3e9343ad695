#ifndef FIRN_AGENT_SAMPLERS_INTERRUPT_COST_H
#define FIRN_AGENT_SAMPLERS_INTERRUPT_COST_H

#include <stdint.h>

/* For how long one sample keeps a thread from its work, measured on this thread in 3 ms; 0 if it
 * cannot be. Between two close samples, that much of the time is not the loop's. */
int64_t interrupt_cost_ns(void);

#endif
