#include "machine/cgroup.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/sysroot.h"
#include "base/text.h"

/* Version 1 writes "no limit" as a number near INT64_MAX. */
#define UNLIMITED_BYTES (INT64_C(1) << 60)

/* The quota and its period, from one file (version 2) or two. */
static double read_cpus(const char *group)
{
    struct buffer text = {0};
    int64_t quota = 0, period = 0;
    if (sysroot_read(path_join(group, "cpu.max").text, &text)) {
        char *rest;
        quota = strtoll(buffer_text(&text), &rest, 10);
        period = strtoll(rest, NULL, 10);
    } else if (sysroot_read_number(path_join(group, "cpu.cfs_quota_us").text, &quota)) {
        sysroot_read_number(path_join(group, "cpu.cfs_period_us").text, &period);
    }
    buffer_free(&text);
    return quota > 0 && period > 0 ? (double)quota / (double)period : 0;
}

static int64_t read_memory_bytes(const char *group)
{
    int64_t bytes = 0;
    if (!sysroot_read_number(path_join(group, "memory.max").text, &bytes))
        sysroot_read_number(path_join(group, "memory.limit_in_bytes").text, &bytes);
    return bytes < UNLIMITED_BYTES ? bytes : 0;
}

/* In a container the path may not exist, while the mount's root is the container's own group. */
static void tighten(struct cgroup_limits *limits, const char *controllers, const char *path)
{
    for (struct path at = path_of("%s", path);; at = path_parent(at.text)) {
        struct path group = path_of("/sys/fs/cgroup/%s%s", controllers, at.text);
        double cpus = read_cpus(group.text);
        int64_t bytes = read_memory_bytes(group.text);
        if (cpus > 0 && (limits->cpus == 0 || cpus < limits->cpus))
            limits->cpus = cpus;
        if (bytes > 0 && (limits->memory_bytes == 0 || bytes < limits->memory_bytes))
            limits->memory_bytes = bytes;
        int64_t most_tasks = 0, tasks = 0;
        if (sysroot_read_number(path_join(group.text, "pids.max").text, &most_tasks) &&
            most_tasks > 0 &&
            sysroot_read_number(path_join(group.text, "pids.current").text, &tasks) &&
            most_tasks - tasks < limits->free_tasks)
            limits->free_tasks = most_tasks - tasks;
        if (strlen(at.text) <= 1)
            break;
    }
}

struct cgroup_limits cgroup_limits(void)
{
    struct cgroup_limits limits = {.free_tasks = INT64_MAX};
    struct buffer text = {0};
    sysroot_read("/proc/self/cgroup", &text);
    for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, ":"); /* the hierarchy's number */
        const char *controllers = strsep(&line, ":");
        if (line && (!*controllers || text_matches_any(controllers, "pids memory cpu cpu,* *,cpu")))
            tighten(&limits, controllers, line);
    }
    buffer_free(&text);
    return limits;
}
