/* One perf event and the ring buffer that the kernel writes its records to. */
#ifndef FIRN_AGENT_SAMPLERS_PERF_RING_H
#define FIRN_AGENT_SAMPLERS_PERF_RING_H

#include <linux/perf_event.h>
#include <stddef.h>

#include "base/cursor.h"

struct perf_ring {
    int fd;
    struct perf_event_mmap_page *control; /* NULL while unmapped */
    size_t size;
};

typedef void perf_record_visitor(const struct perf_event_header *header, struct cursor body,
                                 void *context);

/* size_bytes is a power of two. -1 and errno on failure. */
int perf_ring_map(struct perf_ring *ring, size_t size_bytes);
void perf_ring_drain(struct perf_ring *ring, perf_record_visitor *visit, void *context);
void perf_ring_close(struct perf_ring *ring);

#endif
