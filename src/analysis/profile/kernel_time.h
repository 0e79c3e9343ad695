/* The samples that ptrace takes by stopping a thread, "stops" for short, tell which calls and
 * faults its time in the kernel goes to, but less well how much that is: they are few, begin late,
 * and miss the moments between two short waits. This scales them to the best figure that the run
 * has. */
#ifndef FIRN_ANALYSIS_PROFILE_KERNEL_TIME_H
#define FIRN_ANALYSIS_PROFILE_KERNEL_TIME_H

#include "analysis/profile/states.h"

/* Changes the samples in the kernel, and adds to those of CPU time what the sampler cannot see. */
void weigh_kernel_time(struct states *states, const struct profile *profile);

#endif
