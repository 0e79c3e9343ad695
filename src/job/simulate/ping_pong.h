/* Measures the link between two ranks of a job. */
#ifndef FIRN_JOB_SIMULATE_PING_PONG_H
#define FIRN_JOB_SIMULATE_PING_PONG_H

#include "run/link.h"
#include "sim/shards.h"

enum {
    PING_PONG_SECONDS = 60 /* at most */
};

/* Call it in each process that the launcher has started. The first measures its link to the first
 * process on another node, or else to the second process, and gets the result. */
void ping_pong(const struct shards *shards, struct measured_link *link, struct pool *strings);

#endif
