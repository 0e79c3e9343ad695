/* Under a limit on processes, each process and thread of firn is one that the job cannot start.
 * What the job will need is unknown, so firn takes only a small part of what is free. */
#ifndef FIRN_JOB_LAUNCH_HEADROOM_H
#define FIRN_JOB_LAUNCH_HEADROOM_H

#include "process/rank.h"

enum footprint {
    FOOTPRINT_FULL,
    FOOTPRINT_LEAN, /* firn and its agent; no sensors and no witnesses of signals */
    /* Firn and its agent for the node's first rank, and nothing for the others. */
    FOOTPRINT_FIRST_RANK,
    FOOTPRINT_NONE,
};

struct headroom {
    enum footprint footprint;
    int64_t tasks; /* that could still be started; unknown with FOOTPRINT_FULL */
};

/* `identity` is NULL unless this process is a rank. */
struct headroom headroom_find(const struct rank_identity *identity);

#endif
