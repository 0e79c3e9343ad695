/* One perf event that counts, and does not sample, in a process and its descendants. */
#ifndef FIRN_MACHINE_PERF_COUNTER_H
#define FIRN_MACHINE_PERF_COUNTER_H

#include <sys/types.h>

#include "wire/agent_link.h"

struct perf_counter {
    int fds[MAX_CORE_TYPES], fd_count;
    bool scales, misses_kernel;
    /* At the last reading. */
    uint64_t raw, running_ns, enabled_ns;
    double scaled;
};

/* Counts from the process's exec. On failure there is nothing to close. */
int perf_counter_open(struct perf_counter *counter, const struct counter_order *order, pid_t pid,
                      struct error *err);
/* The count so far, scaled in each interval for multiplexing. UNKNOWN_COUNT while the event waits
 * for a hardware counter. */
int64_t perf_counter_read(struct perf_counter *counter);
void perf_counter_close(struct perf_counter *counter);

#endif
