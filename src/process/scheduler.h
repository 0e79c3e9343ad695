/* How a batch scheduler's job shows in its processes. */
#ifndef FIRN_PROCESS_SCHEDULER_H
#define FIRN_PROCESS_SCHEDULER_H

#include <stdbool.h>

#include "base/buffer.h"

/* Names the run that a process is part of. */
#define RUN_VARIABLE "FIRN_RUN"

/* Lists of variables are separated by spaces, and the first that is set counts. */
struct scheduler {
    const char *jobid, *partition, *nodes;
    const char *cgroup_mark; /* what stands before the ID in a process's cgroup, or NULL */
};

/* Ends with one that has no ID. Schedulers nest, so inner ones come first. */
extern const struct scheduler schedulers[];

/* The value of the first of `variables` that is set, or NULL. `environment` is in the format of
 * /proc, or NULL for our own. */
const char *environment_find(const struct buffer *environment, const char *variables);
/* NULL outside a job. */
const struct scheduler *scheduler_of(const struct buffer *environment);

#endif
