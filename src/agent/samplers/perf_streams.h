/* The reading of the records in perf's rings. */
#ifndef FIRN_AGENT_SAMPLERS_PERF_STREAMS_H
#define FIRN_AGENT_SAMPLERS_PERF_STREAMS_H

#include "agent/event.h"
#include "agent/samplers/perf_ring.h"

#define READ_FORMAT_LOST (UINT64_C(1) << 4) /* PERF_FORMAT_LOST, from Linux 6.0 */

/* One event on one CPU. Its ring is not mapped if it writes to another's. */
struct stream {
    struct perf_ring ring;
    int cpu;
    bool is_stand_in; /* it is on the agent, only to own a ring, and is never enabled */
    int64_t throttled_since_ns;
};

/* What the samples in a ring mean. */
struct stream_reading {
    enum sample_role role;
    bool has_registers, has_stack;
    int64_t period;     /* in nanoseconds, or in counts of a work event */
    int64_t stands_for; /* as in a sample */
    int64_t lost_samples;
    bool has_overflowed;
};

void stream_drain(struct stream *stream, struct stream_reading *meaning, struct event_queue *queue);
/* Adds to the losses, as the role has it. */
void stream_note_loss(struct stream_reading *meaning, int64_t samples, struct event_queue *queue);

struct stream_totals {
    int64_t count, running_ns, lost_samples;
};

/* Over the application's threads, on this stream's CPU. */
struct stream_totals stream_totals(const struct stream *stream);

#endif
