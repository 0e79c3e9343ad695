/* What is due when. Of things due at one time, the first to be set comes first. Ranks that move in
 * step share their times, so the heap holds each time once. */
#ifndef FIRN_SIM_EVENT_QUEUE_H
#define FIRN_SIM_EVENT_QUEUE_H

#include "base/heap.h"
#include "base/list.h"
#include "base/map.h"
#include "base/slab.h"

#define NEVER INT64_MAX

/* It lies within what is due. A zeroed one is not set. */
struct sim_event {
    struct list link;
};

struct event_queue {
    heap times;
    struct map slots;
    struct slab lists;
    size_t count; /* of appointments */
    struct event_slot {
        int64_t key;
        struct list *due;
    } last_set, first; /* shortcuts; `due` may be NULL */
};

void event_queue_init(struct event_queue *events);
void event_queue_free(struct event_queue *events);
/* Moves it, if it is set already. */
void event_queue_schedule(struct event_queue *events, struct sim_event *event, int64_t time_ps);
int64_t event_queue_next_ps(struct event_queue *events);
/* The next one that is due by then, or NULL. */
struct sim_event *event_queue_pop(struct event_queue *events, int64_t time_ps);

/* A time that is too late to tell stays just short of NEVER. */
static inline int64_t later_by(int64_t time_ps, int64_t span_ps)
{
    return span_ps < NEVER - 1 - time_ps ? time_ps + span_ps : NEVER - 1;
}

#endif
