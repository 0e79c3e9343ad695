/* The limits that control groups, version 1 or 2, put on this process. */
#ifndef FIRN_MACHINE_CGROUP_H
#define FIRN_MACHINE_CGROUP_H

#include <stdint.h>

/* The tightest of the group and its ancestors; 0 where there is none. */
struct cgroup_limits {
    double cpus;
    int64_t memory_bytes;
    int64_t free_tasks; /* that may still start; INT64_MAX where there is no limit */
};

struct cgroup_limits cgroup_limits(void);

#endif
