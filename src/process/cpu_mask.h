/* The CPUs on which a thread may run. Unlike a cpu_set_t, it has room for those of any machine. */
#ifndef FIRN_PROCESS_CPU_MASK_H
#define FIRN_PROCESS_CPU_MASK_H

#include <sched.h>
#include <stdbool.h>
#include <sys/types.h>

enum {
    MASK_CPUS = 8192
};

struct cpu_mask {
    cpu_set_t sets[MASK_CPUS / CPU_SETSIZE];
};

/* Of the calling thread for 0. Empty if the thread is gone. */
struct cpu_mask cpu_mask_of(pid_t tid);
/* All that the calling thread's cpuset allows, however the thread is bound. */
struct cpu_mask cpu_mask_of_cpuset(void);
/* Binds the calling thread. An empty mask changes nothing. */
void cpu_mask_apply(const struct cpu_mask *mask);

void cpu_mask_add(struct cpu_mask *mask, const struct cpu_mask *more);
void cpu_mask_remove(struct cpu_mask *mask, int cpu);
bool cpu_mask_has(const struct cpu_mask *mask, int cpu);
int cpu_mask_count(const struct cpu_mask *mask);

#endif
