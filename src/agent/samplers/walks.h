/* Chooses the samples whose loops are walked, and keeps what the walks find until their bucket is
 * written. A chosen sample's successor is walked too, which tells how fast addresses advance. */
#ifndef FIRN_AGENT_SAMPLERS_WALKS_H
#define FIRN_AGENT_SAMPLERS_WALKS_H

#include "agent/event.h"
#include "agent/modules.h"
#include "agent/tally.h"

/* Borrows the modules. */
struct walks *walks_new(struct modules *modules);
void walks_free(struct walks *walks);

/* The event is a sample with a snapshot. */
void walks_offer(struct walks *walks, const struct event *event, struct code_point point,
                 int64_t phase);
void walks_write(struct walks *walks, struct journal_writer *journal);

#endif
