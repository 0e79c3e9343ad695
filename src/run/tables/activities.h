/* The spans of a GPU timeline, one by one: what the streams ran, and what the host did to launch
 * it. CUPTI and PyTorch's profiler call them activities. */
#ifndef FIRN_RUN_TABLES_ACTIVITIES_H
#define FIRN_RUN_TABLES_ACTIVITIES_H

#include <stdbool.h>
#include <stdint.h>

#define UNKNOWN_BYTES (-1)

/* Of two that last equally long, the earlier kind lies around the later. */
enum activity_kind {
    ACTIVITY_PYTHON,
    ACTIVITY_ANNOTATION,
    ACTIVITY_OPERATOR,
    ACTIVITY_CALL,
    ACTIVITY_COLLECTIVE, /* one that the host runs itself, as gloo's */
    ACTIVITY_KERNEL,
    ACTIVITY_COPY,
    ACTIVITY_KIND_COUNT,
};

extern const char *const activity_kind_names[ACTIVITY_KIND_COUNT];

static inline bool is_on_device(enum activity_kind kind)
{
    return kind == ACTIVITY_KERNEL || kind == ACTIVITY_COPY;
}

struct activity_trace_row {
    int64_t rank;
    const char *file, *gpu;
    int64_t world_size, smallest_group, left_out_ns;
};

struct activity_name_row {
    int64_t id;
    const char *kind, *name;
};

struct activity_row {
    int64_t track, name, start_ns, end_ns, cause, bytes;
};

struct activity_collective_row {
    int64_t activity;
    const char *name, *group, *members;
    int64_t group_size;
};

#endif
