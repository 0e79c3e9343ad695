/* How `firn annotate` reaches the agent of its rank, which ties samples to the phase. */
#ifndef FIRN_MONITOR_ANNOTATION_LANE_H
#define FIRN_MONITOR_ANNOTATION_LANE_H

#include "monitor/marks.h"

enum annotation_step {
    ANNOTATION_REPLACE, /* ends all that is open, and begins the mark's phase if it names one */
    ANNOTATION_PUSH,
    ANNOTATION_POP, /* ends the last one that was pushed, if there is one */
};

/* False if no agent watches this process. After a pop, the mark names the phase that goes on. */
bool annotation_lane_step(enum annotation_step step, struct mark *mark);
/* Whether an agent watches, but this process may not reach it, as after a change of user. */
bool annotation_lane_is_refused(void);

#endif
