/* Opening perf events, and explaining why the kernel refuses. */
#ifndef FIRN_MACHINE_PERF_ACCESS_H
#define FIRN_MACHINE_PERF_ACCESS_H

#include <linux/perf_event.h>
#include <sys/types.h>

#include "base/error.h"

/* A close-on-exec descriptor. Where only user space may be watched, sets attr->exclude_kernel and
 * tries again. On failure err names the actual cause, and errno is the kernel's. */
int perf_open(struct perf_event_attr *attr, pid_t pid, int cpu, struct error *err);

/* What would let this process use perf events, if they are refused. */
const char *perf_remedy(void);

#endif
