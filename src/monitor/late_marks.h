/* The marks that are still in a node's spool when the job is over. */
#ifndef FIRN_MONITOR_LATE_MARKS_H
#define FIRN_MONITOR_LATE_MARKS_H

#include "base/error.h"

/* Turns them into a journal beside the node's own, and removes the spool. Fails if they are lost,
 * as when the node has no readings to put them with. */
int late_marks_record(const char *spool, struct error *err);

#endif
