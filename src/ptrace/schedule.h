/* When to sample. Time is cut into periods with one sample in each, and the sample's place in its
 * period advances by an irrational share. Samples so spread more evenly than by chance over any
 * loop that a clock paces, the kernel's tick included, and keep in step with none.
 *
 * That leaves two lengths of gap only. Where threads wait for each other, a stop resets their
 * rhythm, and the next sample would meet it at one of two points. There chance moves the place,
 * by so little that long loops are still sampled evenly. */
#ifndef FIRN_PTRACE_SCHEDULE_H
#define FIRN_PTRACE_SCHEDULE_H

#include <stdbool.h>
#include <stdint.h>

/* Set period_start_ns, and leave the rest zero. */
struct schedule {
    int64_t period_start_ns;
    uint64_t count;
    double place, step;
};

/* The time of the next sample. Periods that ended before now_ns are passed over. */
int64_t schedule_next(struct schedule *schedule, int64_t period_ns, int64_t now_ns, bool jitters);

#endif
