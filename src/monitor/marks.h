/* How `firn annotate` reaches the sensors of its run, or the node's monitor: by a datagram to a
 * socket without a file. The kernel tells who sent it. */
#ifndef FIRN_MONITOR_MARKS_H
#define FIRN_MONITOR_MARKS_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"
#include "sensors/readings.h"

enum {
    MARK_TEXT_BYTES = 256
};

struct mark {
    char jobid[MARK_TEXT_BYTES];
    char text[MARK_TEXT_BYTES]; /* a phase, "" to end one, or the name of a figure of merit */
    double value;               /* NaN for a phase */
};

bool mark_is_phase(const struct mark *mark);
/* For one that another process has written. */
void mark_end_texts(struct mark *mark);
/* A phase reads 1 while it goes on, and 0 at its end. */
void mark_add_reading(struct readings *out, const struct mark *mark, bool goes_on);

/* `run` is as FIRN_RUN names it; NULL for the monitor. Fails with EADDRINUSE if this node has its
 * listener. */
int marks_listen(const char *run, struct error *err);
/* False if none is waiting, or if what came is no mark. */
bool marks_receive(int listener, struct mark *mark, uid_t *sender);
/* False if nobody listens. It never waits for more than a second. */
bool marks_send(const char *run, const struct mark *mark);
/* Sends what is no mark, which makes a listener look into its spool. It never waits. */
void marks_nudge(const char *run);

#endif
