/* A source of samples. */
#ifndef FIRN_AGENT_SAMPLERS_SAMPLER_H
#define FIRN_AGENT_SAMPLERS_SAMPLER_H

#include "agent/event.h"
#include "machine/microarchitecture.h"
#include "wire/agent_link.h"
#include "wire/records.h"
#include "wire/window.h"

struct sampler {
    const struct sampler_backend *backend;
    void *state;
    struct window window; /* outside it the sampler is off, but still tells of mappings */
    int64_t period_ns;
    bool sees_kernel;
    bool is_paused; /* the window is closed, and mappings may go untold until it opens again */
    bool may_rest;  /* nearly all time is in Python's interpreter, whose lines only stops tell */
    int64_t drain_at_ns; /* when the next drain is due */
    int wake_fd;         /* readable when a drain is urgent; -1 if there is none */
    struct work_event_record work_events[MAX_WORK_EVENTS];
    size_t work_event_count;
    struct error dropped_events; /* "" unless a PMU is there and rejected some */
    struct error limit;          /* see agent_report */
    const char *obstacle;        /* why some of the application has no samples, or NULL */
    int mailbox_fd;              /* the memory to which a timer posts, or 0 */
};

struct sampler_backend {
    const char *name;
    /* Sets the sampler's state and properties. On failure, close is still called. */
    int (*open)(struct sampler *sampler, const struct agent_orders *orders, struct error *err);
    void (*drain)(struct sampler *sampler, struct event_queue *queue);
    /* Ends the sampling and drains what is left. */
    void (*stop)(struct sampler *sampler, struct event_queue *queue);
    void (*close)(struct sampler *sampler);
    /* Set by a sampler that may have work events: the count so far, inside the window. */
    struct work_total_record (*work_total)(const struct sampler *sampler, int64_t event);
    /* Set by a sampler that does not tell of every mapping, so that /proc must be asked: whether
     * /proc may by now show something else than it did at the last drain. */
    bool (*maps_moved)(const struct sampler *sampler);
};

extern const struct sampler_backend perf_sampler, timer_sampler;

#endif
