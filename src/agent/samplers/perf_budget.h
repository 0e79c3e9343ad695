/* What an application can afford of perf events. Each kind of event is opened on each CPU that it
 * may use. Every new thread copies them all, and their rings are locked memory, of which the user's
 * processes on a node share one allowance. */
#ifndef FIRN_AGENT_SAMPLERS_PERF_BUDGET_H
#define FIRN_AGENT_SAMPLERS_PERF_BUDGET_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"
#include "base/memory.h"

#define LARGEST_STACK_RING MIB
#define WORK_RING_BYTES (8 * KIB)

struct perf_room {
    size_t cpus, ranks, page_bytes;
    size_t locked_bytes; /* for all of this rank's rings */
    size_t most_events;
    bool lacks_descriptors; /* which is what bounds the events */
};

/* Beside the two clocks and the side band, in falling order of worth. */
struct perf_extras {
    size_t flop_events;
    bool pairs; /* only without those */
    bool slow_clock;
    size_t dram_events;
};

struct perf_plan {
    size_t stack_ring, fast_ring, second_ring; /* in bytes, on each CPU */
    struct perf_extras extras;
};

struct perf_room perf_room_find(size_t cpus, size_t ranks, size_t most_events, size_t descriptors);
/* False if not even the clocks fit. `limit` says what was left out and why, or is "". */
bool perf_plan_make(struct perf_plan *plan, const struct perf_room *room, struct perf_extras wanted,
                    struct error *limit);
/* Of the rings that the plan has on one CPU. */
size_t perf_plan_bytes(const struct perf_plan *plan, size_t page_bytes);

#endif
