#include "agent/samplers/perf_ring.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int perf_ring_map(struct perf_ring *ring, size_t size_bytes)
{
    size_t page = (size_t)getpagesize();
    ring->size = size_bytes < page ? page : size_bytes;
    void *mapped = mmap(NULL, page + ring->size, PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);
    ring->control = mapped == MAP_FAILED ? NULL : mapped;
    return ring->control ? 0 : -1;
}

void perf_ring_drain(struct perf_ring *ring, perf_record_visitor *visit, void *context)
{
    static char joined[UINT16_MAX]; /* for a record that wraps around the ring's end */
    const char *data = (const char *)ring->control + getpagesize();
    uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    for (uint64_t tail = ring->control->data_tail; tail < head;) {
        size_t at = tail & (ring->size - 1), before_end = ring->size - at;
        struct perf_event_header header; /* records are aligned, so this never wraps */
        memcpy(&header, data + at, sizeof header);
        if (header.size < sizeof header || header.size > head - tail)
            break;
        const char *record = data + at;
        if (header.size > before_end) {
            memcpy(joined, record, before_end);
            memcpy(joined + before_end, data, header.size - before_end);
            record = joined;
        }
        visit(&header, cursor_over(record + sizeof header, header.size - sizeof header), context);
        tail += header.size;
    }
    __atomic_store_n(&ring->control->data_tail, head, __ATOMIC_RELEASE);
}

void perf_ring_close(struct perf_ring *ring)
{
    if (ring->control)
        munmap(ring->control, (size_t)getpagesize() + ring->size);
    if (ring->fd >= 0)
        close(ring->fd);
}
