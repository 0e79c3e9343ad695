#include "job/launch/headroom.h"

#include <dirent.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "base/file.h"
#include "machine/cgroup.h"

enum {
    PARTS = 6, /* firn takes at most one in this many of the free tasks */
    RANK_TASKS = 2,
    WITNESS_TASKS = 2,
    SENSOR_TASKS = 10,
};

static int64_t count_own_tasks(void)
{
    int64_t count = 0;
    DIR *listing = opendir("/proc");
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        struct stat tasks; /* the folder has a hard link for each thread, and the usual two */
        if (entry->d_name[0] >= '1' && entry->d_name[0] <= '9' &&
            stat(path_of("/proc/%s/task", entry->d_name).text, &tasks) == 0 &&
            tasks.st_uid == getuid())
            count += (int64_t)tasks.st_nlink - 2;
    }
    if (listing)
        closedir(listing);
    return count;
}

/* Counting takes a while on a large node, and is needless if all its tasks leave enough. */
static int64_t free_by_rlimit(int64_t enough)
{
    struct rlimit limit;
    struct sysinfo node;
    if (getuid() == 0 || getrlimit(RLIMIT_NPROC, &limit) < 0 || limit.rlim_cur > INT32_MAX ||
        (sysinfo(&node) == 0 && (int64_t)limit.rlim_cur - node.procs >= enough))
        return INT64_MAX;
    return (int64_t)limit.rlim_cur - count_own_tasks();
}

static int64_t ranks_on_node(const struct rank_identity *identity)
{
    if (!identity)
        return 1;
    if (identity->local_size)
        return identity->local_size;
    return identity->size && identity->size < get_nprocs() ? identity->size : get_nprocs();
}

struct headroom headroom_find(const struct rank_identity *identity)
{
    int64_t ranks = ranks_on_node(identity),
            enough = PARTS * (RANK_TASKS * ranks + (identity ? 0 : WITNESS_TASKS) + SENSOR_TASKS);
    int64_t by_rlimit = free_by_rlimit(enough), by_cgroup = cgroup_limits().free_tasks;
    struct headroom headroom = {FOOTPRINT_NONE, by_rlimit < by_cgroup ? by_rlimit : by_cgroup};
    if (headroom.tasks >= enough)
        headroom.footprint = FOOTPRINT_FULL;
    else if (headroom.tasks >= ranks * PARTS * RANK_TASKS)
        headroom.footprint = FOOTPRINT_LEAN;
    else if (headroom.tasks >= (int64_t)PARTS * RANK_TASKS)
        headroom.footprint = FOOTPRINT_FIRST_RANK;
    return headroom;
}
