/* The sequence of a run whose process is there already: attach, wait, let go, finish. Nothing that
 * happens to firn reaches that process. */
#ifndef FIRN_JOB_LAUNCH_ATTACH_H
#define FIRN_JOB_LAUNCH_ATTACH_H

#include <sys/types.h>

#include "job/launch/job.h"

/* The process gives the request its argv. `attached` is called when the recording begins, and may
 * be NULL. Returns the exit status, and leaves a message in err, or "". */
int job_attach(struct job_request request, pid_t pid, void (*attached)(const struct run *run),
               struct error *err);

#endif
