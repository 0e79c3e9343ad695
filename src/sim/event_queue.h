/* The simulation's pending events, by time. Events of equal time come in the order in which they
 * were scheduled. Ranks in lockstep share their times, so the heap holds each time once. */
#ifndef FIRN_SIM_EVENT_QUEUE_H
#define FIRN_SIM_EVENT_QUEUE_H

#include "base/heap.h"
#include "base/list.h"
#include "base/map.h"
#include "base/slab.h"

#define NEVER INT64_MAX

/* Embedded in the object that the event is for. A zeroed event is not scheduled. */
struct sim_event {
    struct list link;
};

struct event_queue {
    heap times;
    struct map slots;
    struct slab lists;
    size_t count; /* of scheduled events */
    struct event_slot {
        int64_t key;
        struct list *due;
    } last_set, first; /* the slots used last, to spare lookups; `due` may be NULL */
};

void event_queue_init(struct event_queue *events);
void event_queue_free(struct event_queue *events);
/* An event that is scheduled already moves to the new time. */
void event_queue_schedule(struct event_queue *events, struct sim_event *event, int64_t time_ps);
int64_t event_queue_next_ps(struct event_queue *events);
/* Removes the next event that is due by `time_ps`; NULL if there is none. */
struct sim_event *event_queue_pop(struct event_queue *events, int64_t time_ps);

/* Adds without overflow: the sum stays just short of NEVER. */
static inline int64_t later_by(int64_t time_ps, int64_t span_ps)
{
    return span_ps < NEVER - 1 - time_ps ? time_ps + span_ps : NEVER - 1;
}

#endif
