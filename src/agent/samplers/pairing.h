/* Pairs of register samples from one thread, a fraction of a millisecond apart. A second clock
 * drifts through the first, and so gives pairs at every spacing. */
#ifndef FIRN_AGENT_SAMPLERS_PAIRING_H
#define FIRN_AGENT_SAMPLERS_PAIRING_H

#include "agent/event.h"
#include "agent/modules.h"
#include "agent/tally.h"

struct pairing *pairing_new(void);
void pairing_free(struct pairing *pairing);

void pairing_add(struct pairing *pairing, const struct event *event, struct code_point point,
                 int64_t phase);
/* The thread has left its CPU, so its last sample pairs with none that follows. */
void pairing_break(struct pairing *pairing, int32_t tid);
size_t pairing_count(const struct pairing *pairing);
/* Writes what a bounded random choice of the bucket's pairs tells about loops, and forgets them. */
void pairing_write(struct pairing *pairing, struct modules *modules,
                   struct journal_writer *journal);

#endif
