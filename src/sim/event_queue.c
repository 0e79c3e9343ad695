#include "sim/event_queue.h"

enum {
    SPARE_SLOTS = 1024
};

void event_queue_init(struct event_queue *events)
{
    *events =
        (struct event_queue){.slots = MAP_OF(struct event_slot), .lists = SLAB_OF(struct list)};
}

void event_queue_free(struct event_queue *events)
{
    array_free(&events->times);
    map_free(&events->slots);
    slab_free(&events->lists);
}

static void drop_slot(struct event_queue *events, struct event_slot *slot)
{
    slab_return(&events->lists, slot->due);
    map_remove(&events->slots, slot);
    events->last_set.due = events->first.due = NULL;
}

/* Drops the empty slots that rescheduled events leave behind. */
static void sweep(struct event_queue *events)
{
    events->times.count = 0;
    for (size_t i = events->slots.count; i-- > 0;) {
        struct event_slot *slot = (struct event_slot *)events->slots.entries + i;
        if (list_is_empty(slot->due))
            drop_slot(events, slot);
        else
            heap_push(&events->times, (uint64_t)slot->key, 0);
    }
}

static struct event_slot slot_at(struct event_queue *events, int64_t time_ps)
{
    if (events->slots.count > 2 * events->count + SPARE_SLOTS)
        sweep(events);
    struct event_slot *slot = map_add(&events->slots, &time_ps, NULL);
    if (!slot->due) {
        list_init(slot->due = slab_take(&events->lists));
        heap_push(&events->times, (uint64_t)time_ps, 0);
        if (time_ps < events->first.key)
            events->first.due = NULL;
    }
    return *slot;
}

void event_queue_schedule(struct event_queue *events, struct sim_event *event, int64_t time_ps)
{
    if (event->link.next)
        list_remove(&event->link);
    else
        events->count++;
    if (!events->last_set.due || events->last_set.key != time_ps)
        events->last_set = slot_at(events, time_ps);
    list_append(events->last_set.due, &event->link);
}

int64_t event_queue_next_ps(struct event_queue *events)
{
    while (!events->first.due || list_is_empty(events->first.due)) {
        if (!events->times.count)
            return NEVER;
        struct event_slot *slot = map_find(&events->slots, &events->times.items->key);
        events->first = *slot;
        if (list_is_empty(slot->due)) {
            drop_slot(events, slot);
            heap_pop(&events->times);
        }
    }
    return events->first.key;
}

struct sim_event *event_queue_pop(struct event_queue *events, int64_t time_ps)
{
    if (event_queue_next_ps(events) > time_ps || !events->first.due)
        return NULL;
    struct list *link = events->first.due->next;
    list_remove(link);
    events->count--;
    return OWNER_OF(link, struct sim_event, link);
}
