/* What all collectors of one rank share: the journal, the clock, the queue of events and the
 * phases. */
#ifndef FIRN_AGENT_RECORDING_H
#define FIRN_AGENT_RECORDING_H

#include <poll.h>

#include "agent/attribution.h"
#include "agent/spans.h"
#include "run/degradation.h"
#include "wire/window.h"

/* A total that one collector keeps, and the counters read. */
struct running_total {
    int64_t (*read)(const void *state); /* NULL if no collector keeps it; may give UNKNOWN_COUNT */
    const void *state;
};

/* A moment on CLOCK_MONOTONIC, and on the clock of wire/ticks.h. */
struct moment {
    int64_t ns, ticks;
};

struct recording {
    const struct agent_orders *orders;
    struct journal_writer *journal;
    struct modules *modules;
    struct event_queue queue;
    struct attribution *attribution;
    struct phase_tree *phase_tree;
    struct phases *phases;
    struct spans *spans;

    /* Collectors set these when they open. */
    struct error failure;          /* why nothing can be recorded, or "" */
    struct error limit;            /* see agent_report */
    struct buffer dropped;         /* which events cannot be counted, in clauses apart by "; " */
    const struct sampler *sampler; /* NULL in a rank that is only counted */
    struct marked_paths *marked_paths; /* NULL if no phase can be marked */
    struct running_total mpi_ns, counted_flops;
    struct launch_needs needs;
    ARRAY(struct pollfd) wakers;

    int64_t launch_ns; /* on CLOCK_MONOTONIC; times in the journal count from it */
    int64_t delay_ns, duration_ns;
    struct window window;
    bool is_paused; /* while a launcher of a script runs */
    int64_t bucket_start_ns, wake_at_ns, metric_count;
    int64_t pieces_ns;              /* when the open spans were last written */
    struct growth *growth;          /* of the accounts, if firn is attached; else NULL */
    const struct accounts *closing; /* at the end; NULL if firn did not live to tell them */
};

/* One step of the recording. Its times are on CLOCK_MONOTONIC. */
struct round {
    int64_t bucket_start_ns;
    int64_t end_ns;     /* the events up to here are applied */
    bool is_sampled;    /* the bucket lies in the window */
    bool closes_bucket; /* at end_ns */
    bool flushes;       /* the journal is written out next */
    bool is_last;
};

/* For the agent's loop. It borrows the orders. */
int recording_open(struct recording *recording, const struct agent_orders *orders,
                   struct error *err);
void recording_launch(struct recording *recording, int64_t launch_ns);
/* Applies the events up to the round's end_ns, or to an edge of the window if one comes sooner. Set
 * its end_ns, flushes and is_last; it comes back complete. */
struct round recording_advance(struct recording *recording, struct round wanted);
/* Adds the record that shows that the journal is whole. */
void recording_end(struct recording *recording);
void recording_free(struct recording *recording);

/* The window, or a closed one during a pause. */
struct window recording_live_window(const struct recording *recording);
/* The value of a setting such as "sampling.delay": 1 for true, 0 for false or none. */
double recording_setting(const struct recording *recording, const char *key);

/* What the application needs; call these in `open`. A library is a file of firn's installation.
 * One that a later row preloads comes earlier in LD_PRELOAD. */
void recording_preload(struct recording *recording, const char *library);
/* The same, but before the user's own, for a library that passes its calls on to them. */
void recording_preload_first(struct recording *recording, const char *library);
/* The variable will hold a path to the agent's descriptor. */
void recording_share(struct recording *recording, const char *variable, int fd);
/* The variable will hold the library's path, unless the user has set it. */
void recording_offer(struct recording *recording, const char *variable, const char *library);

/* The next drain comes no later than this, or than the descriptor becomes readable. A time holds
 * for one drain, and a descriptor for good. */
void recording_wake_at(struct recording *recording, int64_t time_ns);
void recording_wake_on(struct recording *recording, int fd);

/* Returns the number that samples of the metric carry. */
int32_t recording_add_metric(struct recording *recording, const char *name, const char *unit);
void recording_degrade(struct recording *recording, enum degradation_kind kind, const char *reason);
/* For a cause that the usual remedy would not cure. NULL is the usual one. */
void recording_degrade_with_remedy(struct recording *recording, enum degradation_kind kind,
                                   const char *reason, const char *remedy);
struct moment moment_now(void);

#endif
