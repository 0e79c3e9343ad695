/* Samples of any metric, and their call stacks. */
#ifndef FIRN_RUN_TABLES_SAMPLES_H
#define FIRN_RUN_TABLES_SAMPLES_H

#include <stdint.h>

#include "wire/states.h"

#define METRIC_CPU_TIME "cpu-time"
#define METRIC_WALL_TIME "wall-time"
#define METRIC_KERNEL_TIME "kernel-time"
#define METRIC_IO_BYTES "io-bytes"
#define METRIC_IO_CALLS "io-calls"
#define METRIC_PAGE_FAULTS "page-faults"
#define METRIC_RESERVED_BYTES "reserved-bytes"

/* By enum state_kind and enum state_object of wire/states.h. */
extern const char *const state_kind_names[STATE_KIND_COUNT],
    *const state_object_names[OBJECT_COUNT];

struct metric_row {
    int64_t id;
    const char *name, *unit;
};

struct state_row {
    int64_t id;
    const char *kind, *call, *object, *path;
    int64_t size_bytes, cpu, allowed_cpus, is_alone, holds_lock;
};

struct bucket_row {
    int64_t id, rank, start_ns, end_ns, lost_samples, throttled_ns, lost_stacks, late_samples;
};

/* A large job has millions, so their references are narrow. */
struct sample_row {
    int32_t metric, track, bucket, phase, location, state;
    int64_t count, weight;
};

struct frame_row {
    int64_t id, parent, location;
};

struct stack_row {
    int64_t metric, track, bucket, phase, frame, cut, count, weight, merged, state;
};

/* Relative to the others of its run: sampling thins out, so a late one stands for more time. */
static inline double stack_weight(const struct stack_row *stack)
{
    return (double)(stack->weight ? stack->weight : stack->count);
}

#endif
