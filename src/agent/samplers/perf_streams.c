#include "agent/samplers/perf_streams.h"

#include <unistd.h>

#include "base/memory.h"

struct reading {
    struct stream *stream;
    struct stream_reading *meaning;
    struct event_queue *queue;
};

static struct snapshot *read_snapshot(struct cursor *body)
{
    if (cursor_uint(body, 8) != PERF_SAMPLE_REGS_ABI_64)
        return NULL;
    struct cursor registers = cursor_slice(body, REGISTER_COUNT * sizeof(uint64_t));
    struct cursor stack = cursor_slice(body, cursor_uint(body, 8));
    uint64_t filled = stack.left ? cursor_uint(body, 8) : 0;
    if (body->failed || filled > stack.left)
        return NULL;
    struct snapshot *snapshot = snapshot_new(stack.at, filled);
    for (int nth = 0; nth < REGISTER_COUNT; nth++)
        snapshot->registers[register_from_perf(nth)] = cursor_uint(&registers, 8);
    return snapshot;
}

static void read_sample(const struct reading *reading, uint16_t misc, struct cursor *body)
{
    struct sample sample = {
        .pc = cursor_uint(body, 8),
        .in_kernel = (misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER,
    };
    int32_t pid = (int32_t)cursor_uint(body, 4);
    sample.tid = (int32_t)cursor_uint(body, 4);
    int64_t time_ns = (int64_t)cursor_uint(body, 8);
    const struct stream_reading *meaning = reading->meaning;
    sample.role = meaning->role;
    sample.stands_for = meaning->stands_for;
    sample.has_stack = meaning->has_stack;
    sample.weight = meaning->period;
    if (meaning->has_registers)
        sample.snapshot = read_snapshot(body);
    event_add(reading->queue, EVENT_SAMPLE, pid, time_ns)->sample = sample;
}

static void read_map(const struct reading *reading, struct cursor *body, int64_t time_ns)
{
    int32_t pid = (int32_t)cursor_uint(body, 4);
    struct map_event *map = &event_add(reading->queue, EVENT_MAP, pid, time_ns)->map;
    cursor_bytes(body, 4); /* thread */
    map->start = cursor_uint(body, 8);
    map->end = map->start + cursor_uint(body, 8);
    map->offset = cursor_uint(body, 8);
    cursor_bytes(body, 8); /* device */
    map->inode = cursor_uint(body, 8);
    cursor_bytes(body, 16); /* inode generation, protection, flags */
    map->path = memory_strdup(cursor_string(body));
    map->seen_ns = time_ns;
}

static void read_fork(const struct reading *reading, struct cursor *body, int64_t time_ns)
{
    int32_t pid = (int32_t)cursor_uint(body, 4), parent_pid = (int32_t)cursor_uint(body, 4);
    if (pid != parent_pid) /* else a thread */
        event_add(reading->queue, EVENT_FORK, pid, time_ns)->parent_pid = parent_pid;
}

/* The last field of every record that is not a sample. */
static int64_t trailing_time_ns(struct cursor body)
{
    cursor_bytes(&body, body.left - sizeof(uint64_t));
    return (int64_t)cursor_uint(&body, sizeof(uint64_t));
}

static void read_switch(const struct reading *reading, struct cursor *body, int64_t time_ns)
{
    int32_t pid = (int32_t)cursor_uint(body, 4), tid = (int32_t)cursor_uint(body, 4);
    event_add(reading->queue, EVENT_SWITCH, pid, time_ns)->tid = tid;
}

void stream_note_loss(struct stream_reading *meaning, int64_t samples, struct event_queue *queue)
{
    meaning->lost_samples += samples;
    meaning->has_overflowed = true;
    if (meaning->role == SAMPLE_STACK)
        queue->lost_stacks += samples;
    else if (meaning->role == SAMPLE_TIME)
        queue->lost_samples += samples * meaning->stands_for;
}

static void read_record(const struct perf_event_header *header, struct cursor body, void *context)
{
    const struct reading *reading = context;
    struct stream *stream = reading->stream;
    if (header->type == PERF_RECORD_SAMPLE) {
        read_sample(reading, header->misc, &body);
        return;
    }
    int64_t time_ns = trailing_time_ns(body);
    switch (header->type) {
    case PERF_RECORD_SWITCH:
        read_switch(reading, &body, time_ns);
        break;
    case PERF_RECORD_MMAP2:
        read_map(reading, &body, time_ns);
        break;
    case PERF_RECORD_COMM:
        if (header->misc & PERF_RECORD_MISC_COMM_EXEC)
            event_add(reading->queue, EVENT_EXEC, (int32_t)cursor_uint(&body, 4), time_ns);
        break;
    case PERF_RECORD_FORK:
        read_fork(reading, &body, time_ns);
        break;
    case PERF_RECORD_LOST:
        cursor_bytes(&body, 8); /* the event's ID */
        stream_note_loss(reading->meaning, (int64_t)cursor_uint(&body, 8), reading->queue);
        break;
    case PERF_RECORD_THROTTLE:
        stream->throttled_since_ns = time_ns;
        break;
    case PERF_RECORD_UNTHROTTLE:
        if (stream->throttled_since_ns && reading->meaning->role == SAMPLE_TIME)
            reading->queue->throttled_ns += time_ns - stream->throttled_since_ns;
        stream->throttled_since_ns = 0;
        break;
    default:
        break;
    }
}

void stream_drain(struct stream *stream, struct stream_reading *meaning, struct event_queue *queue)
{
    perf_ring_drain(&stream->ring, read_record, &(struct reading){stream, meaning, queue});
}

struct stream_totals stream_totals(const struct stream *stream)
{
    struct stream_totals totals = {0}; /* older kernels leave out the last */
    return read(stream->ring.fd, &totals, sizeof totals) > 0 ? totals : (struct stream_totals){0};
}
