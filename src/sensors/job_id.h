/* The ID by which the site knows a process's job. */
#ifndef FIRN_SENSORS_JOB_ID_H
#define FIRN_SENSORS_JOB_ID_H

#include "base/buffer.h"

struct site_job {
    char id[256];                  /* "" outside a job */
    const char *partition, *nodes; /* in the environment; NULL where it does not tell */
};

/* `environment` is in the format of /proc, or NULL for our own. */
struct site_job job_of_environment(const struct buffer *environment);
/* From the text of /proc/PID/cgroup, which anybody may read. */
struct site_job job_of_cgroup(const char *cgroups);

#endif
