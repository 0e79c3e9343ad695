/* Under a limit on processes, each process and thread of firn is one that the job cannot start.
 * What the job will need is unknown, so firn takes only a small part of what is free. */
#ifndef FIRN_JOB_LAUNCH_HEADROOM_H
#define FIRN_JOB_LAUNCH_HEADROOM_H

#include "process/rank.h"

enum footprint {
    FOOTPRINT_FULL,
    FOOTPRINT_LEAN,       /* firn and its agent; no sensors and no witnesses of signals */
    FOOTPRINT_FIRST_RANK, /* those two beside the node's first rank, and nothing beside the others
                           */
    FOOTPRINT_NONE,
};

struct headroom {
    enum footprint footprint;
    int64_t tasks; /* that could still be started; known unless the staffing is full */
};

/* `identity` is NULL unless this process is a rank. */
struct headroom headroom_find(const struct rank_identity *identity);

#endif
