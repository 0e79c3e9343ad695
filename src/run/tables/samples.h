/* Samples of any metric, and their call stacks. */
#ifndef FIRN_RUN_TABLES_SAMPLES_H
#define FIRN_RUN_TABLES_SAMPLES_H

#include <stdint.h>

#define METRIC_CPU_TIME "cpu-time"

struct metric_row {
    int64_t id;
    const char *name, *unit;
};

struct bucket_row {
    int64_t id, rank, start_ns, end_ns, lost_samples, throttled_ns, lost_stacks, late_samples;
};

struct sample_row {
    int64_t metric, track, bucket, phase, location, count, weight;
};

struct frame_row {
    int64_t id, parent, location;
};

struct stack_row {
    int64_t metric, track, bucket, phase, frame, cut, count, weight, merged;
};

/* Relative to the others of its run: sampling thins out, so a late one stands for more time. */
static inline double stack_weight(const struct stack_row *stack)
{
    return (double)(stack->weight ? stack->weight : stack->count);
}

#endif
