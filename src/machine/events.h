/* The names that `-e` takes: firn's own, perf's generic ones, libpfm4's, and raw codes. */
#ifndef FIRN_MACHINE_EVENTS_H
#define FIRN_MACHINE_EVENTS_H

#include "base/array.h"
#include "base/pool.h"
#include "wire/agent_link.h"

/* Chooses the events of a comma-separated list, which may be NULL, and then the default ones. A
 * name that this machine does not know gets SOURCE_UNKNOWN. Fails only if the list is too long. */
int counters_choose(struct counter_orders *orders, const char *list, struct error *err);
/* A name that is known on every machine and that `name` may be a misspelling of, or NULL. */
const char *event_nearest(const char *name);

struct listed_event {
    const char *name, *kind, *description;
};

struct event_list {
    ARRAY(struct listed_event) events;
    const char *lack; /* why there are no hardware events, or NULL */
    struct pool strings;
};

/* The events that can be counted here, found by opening them. */
void events_list(struct event_list *list);
void event_list_free(struct event_list *list);

#endif
