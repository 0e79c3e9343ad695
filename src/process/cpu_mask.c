#include "process/cpu_mask.h"

#include <string.h>

struct cpu_mask cpu_mask_of(pid_t tid)
{
    struct cpu_mask mask = {0};
    sched_getaffinity(tid, sizeof mask, mask.sets);
    return mask;
}

/* The kernel cuts a request for all CPUs down to the cpuset. */
struct cpu_mask cpu_mask_of_cpuset(void)
{
    struct cpu_mask own = cpu_mask_of(0), all;
    memset(&all, 0xff, sizeof all);
    cpu_mask_apply(&all);
    all = cpu_mask_of(0);
    cpu_mask_apply(&own);
    return all;
}

void cpu_mask_apply(const struct cpu_mask *mask)
{
    sched_setaffinity(0, sizeof *mask, mask->sets);
}

void cpu_mask_add(struct cpu_mask *mask, const struct cpu_mask *more)
{
    CPU_OR_S(sizeof *mask, mask->sets, mask->sets, more->sets);
}

void cpu_mask_remove(struct cpu_mask *mask, int cpu)
{
    CPU_CLR_S((size_t)cpu, sizeof *mask, mask->sets);
}

bool cpu_mask_has(const struct cpu_mask *mask, int cpu)
{
    return CPU_ISSET_S((size_t)cpu, sizeof *mask, mask->sets);
}

int cpu_mask_count(const struct cpu_mask *mask)
{
    return CPU_COUNT_S(sizeof *mask, mask->sets);
}
