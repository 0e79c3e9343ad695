/* How a library inside the application reaches the markers, and learns who it is. It makes only the
 * system calls that the loader has made to load it, and none after marking_open. */
#ifndef FIRN_INJECT_MARKING_H
#define FIRN_INJECT_MARKING_H

#include "wire/markers.h"

/* Call it once. NULL if the agent is gone, or knows this process by another ID. */
struct markers *marking_open(void);
/* Call it in the child of a fork. */
void marking_note_fork(void);
/* For a lane of the calling thread or its process. SCOPE_THREAD becomes SCOPE_MAIN_THREAD there. */
struct lane_owner marking_owner(enum marker_scope scope);

#endif
