/* The inherited perf events that follow an application: each kind on each CPU that it may use. */
#ifndef FIRN_AGENT_SAMPLERS_PERF_EVENTS_H
#define FIRN_AGENT_SAMPLERS_PERF_EVENTS_H

#include "agent/samplers/perf_streams.h"
#include "wire/agent_link.h"

#define OWN_RING (-1)

struct perf_kind {
    struct perf_event_attr attr; /* its ring is twice the watermark */
    struct stream_reading reading;
    int ring_of; /* the earlier kind whose rings it writes to, or OWN_RING */
    bool is_enabled;
    bool needs_one_cpu; /* it only has to be there */
    ARRAY(struct stream) streams;
};

struct perf_events {
    pid_t pid;
    bool is_attached, is_paused;
    int64_t retold_ns; /* when the mappings were last told after a loss */
    int wake_fd;       /* an epoll descriptor, readable when a ring is half full */
    ARRAY(int) cpus;
    size_t allowed_cpus; /* by the cpuset */
    ARRAY(struct perf_kind) kinds;
};

/* A rank's events begin on the CPUs of its mask, or a full node would need rings by the square of
 * its CPUs. So do those of a process that runs already, whose cpuset may not be ours, and any on a
 * large node. Those of any other process are on all that the cpuset allows. */
int perf_events_init(struct perf_events *events, const struct agent_orders *orders,
                     struct error *err);
/* How many the limit on open files allows. */
size_t perf_events_most(void);
void perf_events_free(struct perf_events *events);
/* On every CPU or on none. Returns the kind's number; on failure errno is ENOMEM if a smaller ring
 * may do. */
int perf_events_add(struct perf_events *events, struct perf_kind kind, struct error *err);
void perf_events_remove_from(struct perf_events *events, size_t first_kind);
/* For a process that runs already: gives all kinds to each of its threads and its descendants'.
 * Fails if none can have them. Sets `obstacle` if some cannot. */
int perf_events_attach(struct perf_events *events, const char **obstacle, struct error *err);
/* Tells what the processes have mapped now, as the events tell only of changes. */
void perf_events_tell_mappings(const struct perf_events *events, struct event_queue *queue);
/* Extends all kinds to the CPUs to which a thread has been bound since. */
void perf_events_follow(struct perf_events *events, struct event_queue *queue);

void perf_events_enable(struct perf_events *events, int kind, bool is_enabled);
/* Stops all kinds, or lets those that are enabled go on. */
void perf_events_pause(struct perf_events *events, bool is_paused);
void perf_events_drain(struct perf_events *events, struct event_queue *queue);
struct stream_totals perf_events_totals(const struct perf_events *events, int kind);

#endif
