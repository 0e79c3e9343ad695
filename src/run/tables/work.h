/* Evidence of FLOPs and bytes: register samples, hardware events and the counted copy. */
#ifndef FIRN_RUN_TABLES_WORK_H
#define FIRN_RUN_TABLES_WORK_H

#include <stddef.h>
#include <stdint.h>

#include "wire/episode.h"

struct pair_row {
    int64_t loop;
    double weight;
    int64_t spacing_ns;
    int64_t in_function, in_loop, same_sweep, same_nest;
    int64_t first_remaining, second_remaining, first_row_end, second_row_end;
    int64_t bucket, phase;
};

struct loop_range_row {
    int64_t loop, bucket, phase, low, high;
};

struct work_event_row {
    int64_t id;
    const char *name, *work, *caveat;
    int64_t weight, period, count, running_ns, task_ns;
};

struct work_sample_row {
    int64_t event, location, count;
    int64_t bucket, phase;
};

struct episode_row {
    int64_t id, anchor;
    struct episode_facts facts;
    int64_t bucket, phase;
};

struct count_row {
    int64_t episode, location;
    struct counts counts;
};

/* The bytes that the ranges cover together. It sorts them. */
int64_t loop_ranges_bytes(struct loop_range_row *ranges, size_t count);

#endif
