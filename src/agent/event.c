#include "agent/event.h"

#include <string.h>

#include "base/memory.h"
#include "process/procfs.h"

struct event *event_add(struct event_queue *queue, enum event_kind kind, int32_t pid,
                        int64_t time_ns)
{
    struct event *event = array_push(&queue->events);
    event->time_ns = time_ns;
    event->arrival = queue->arrivals++;
    event->kind = kind;
    event->pid = pid;
    return event;
}

static int by_time(const void *a_pointer, const void *b_pointer)
{
    const struct event *a = a_pointer, *b = b_pointer;
    return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns)
                                    : COMPARE(a->arrival, b->arrival);
}

void event_queue_sort(struct event_queue *queue)
{
    array_sort(&queue->events, by_time);
}

void event_queue_drop_first(struct event_queue *queue, size_t count)
{
    struct event *events = queue->events.items;
    if (!count)
        return;
    for (size_t i = 0; i < count; i++) {
        if (events[i].kind == EVENT_SAMPLE)
            free(events[i].sample.snapshot);
        else if (events[i].kind == EVENT_MAP)
            free(events[i].map.path);
        else if (events[i].kind == EVENT_PIECES || events[i].kind == EVENT_EPISODE)
            buffer_free(&events[i].posted.bytes);
    }
    queue->events.count -= count;
    memmove(events, events + count, queue->events.count * sizeof *events);
}

struct snapshot *snapshot_new(const void *stack, size_t size)
{
    struct snapshot *snapshot = memory_resize(NULL, 1, sizeof *snapshot + size);
    *snapshot = (struct snapshot){.size = size};
    memcpy(snapshot->stack, stack, size);
    return snapshot;
}

bool maps_next(char **text, struct map_event *map)
{
    struct maps_line line;
    if (!proc_next_code_mapping(text, &line))
        return false;
    *map = (struct map_event){line.start, line.end,     line.offset,
                              line.inode, map->seen_ns, (char *)line.path};
    return true;
}

void event_add_mappings(struct event_queue *queue, int32_t pid, int64_t time_ns, char *text,
                        int64_t seen_ns)
{
    for (struct map_event map = {.seen_ns = seen_ns}; maps_next(&text, &map);) {
        map.path = memory_strdup(map.path);
        event_add(queue, EVENT_MAP, pid, time_ns)->map = map;
    }
}
