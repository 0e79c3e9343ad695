/* Where a node's marks wait in the run's directory while its firn-sensors does not listen: the
 * node's first rank starts that process and ends it, and other ranks may come sooner or stay
 * longer. So nobody has to wait for anybody. */
#ifndef FIRN_MONITOR_SPOOL_H
#define FIRN_MONITOR_SPOOL_H

#include "base/array.h"
#include "base/file.h"
#include "monitor/marks.h"

#define SPOOL_SUFFIX ".marks"

typedef ARRAY(struct mark) mark_list;

/* This node's. `run` is as FIRN_RUN names it. */
struct path spool_path(const char *run);
/* False if the run is over, or cannot be written to. */
bool spool_add(const char *run, const struct mark *mark);
/* The marks that nobody has taken yet, oldest first. The caller frees the array. */
mark_list spool_take(const char *path);

#endif
