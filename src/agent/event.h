/* What collectors tell of the application. Events of all of them are applied in order of time. */
#ifndef FIRN_AGENT_EVENT_H
#define FIRN_AGENT_EVENT_H

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"
#include "base/buffer.h"
#include "wire/floats.h"
#include "wire/markers.h"
#include "wire/python.h"
#include "wire/registers.h"

enum event_kind {
    EVENT_SAMPLE,
    EVENT_MAP,
    EVENT_EXEC,
    EVENT_UNMAP_ALL, /* the mappings told so far no longer hold */
    EVENT_FORK,
    EVENT_SWITCH, /* a thread has left its CPU, or come back */
    EVENT_PIECES, /* more of the counted copy; without any, the copy is gone */
    EVENT_EPISODE,
    EVENT_PHASE,
    EVENT_HOLDER, /* a thread holds a lock for which another waits */
    EVENT_PYTHON_UNKNOWN,
    EVENT_PYTHON_LEFT, /* a thread's samples will have no more Python frames */
};

struct snapshot {
    uint64_t registers[REGISTER_COUNT];
    struct float_state floats;
    size_t size;
    size_t python_size; /* of the packed Python stack that follows the native one, or 0 */
    char stack[];
};

enum sample_role {
    SAMPLE_TIME,        /* adds its weight to its metric, and tells a stack if it has one */
    SAMPLE_STACK,       /* only tells a stack */
    SAMPLE_FIRST_CLOCK, /* only for a pair of register samples */
    SAMPLE_SECOND_CLOCK,
    SAMPLE_WORK,
    SAMPLE_FLOATS, /* only for a walk that checks operands */
    SAMPLE_PYTHON, /* beside perf events: tells a stack, and where the interpreter's time goes */
    SAMPLE_AMOUNT, /* adds its weight to its metric, at no place */
    SAMPLE_WAIT,   /* as SAMPLE_TIME, and the thread's stack is remembered */
    SAMPLE_STILL,  /* as SAMPLE_TIME, with that stack */
};

struct sample {
    enum sample_role role;
    int32_t tid;
    int32_t metric; /* 0 for CPU time, or from recording_add_metric */
    int32_t state;  /* the journal's number, or 0 */
    bool in_kernel, has_stack, is_late;
    bool moves_data; /* of the timer: it has met the thread in a call on a file, pipe or socket */
    uint64_t pc;
    int64_t weight;            /* of SAMPLE_TIME and SAMPLE_STACK, in the metric's unit */
    int64_t stands_for;        /* of SAMPLE_WORK, its event; else how many periods or bursts */
    struct snapshot *snapshot; /* owned; may be NULL */
};

struct map_event {
    uint64_t start, end, offset, inode;
    int64_t seen_ns; /* when the mapping is known to have existed */
    char *path;      /* owned */
};

/* A scope has other phases open from now on. */
struct phase_change {
    enum marker_scope scope;
    int32_t tid;
    int32_t path; /* the node of the phase tree that has just this scope's names */
};

struct lock_holder {
    int32_t tid;
    int32_t state; /* that its next sample of CPU time takes */
};

/* What the counting library has posted. */
struct posting {
    int32_t tid;
    struct buffer bytes; /* owned */
};

struct unknown_python {
    enum python_obstacle obstacle;
    uint32_t version; /* as in PY_VERSION_HEX */
};

struct event {
    int64_t time_ns; /* CLOCK_MONOTONIC */
    uint64_t arrival;
    enum event_kind kind;
    int32_t pid;
    union {
        struct sample sample;
        struct map_event map;
        struct posting posted;
        struct phase_change phase;
        struct lock_holder holder;
        struct unknown_python python;
        int32_t parent_pid, tid;
    };
};

/* Events wait here until all that happened before them has arrived. */
struct event_queue {
    ARRAY(struct event) events;
    uint64_t arrivals;
    int64_t lost_samples, lost_stacks, throttled_ns; /* since the last bucket */
};

struct event *event_add(struct event_queue *queue, enum event_kind kind, int32_t pid,
                        int64_t time_ns);
void event_queue_sort(struct event_queue *queue);
void event_queue_drop_first(struct event_queue *queue, size_t count);
struct snapshot *snapshot_new(const void *stack, size_t size);

/* Parses the next executable mapping in a text of /proc/PID/maps, which it overwrites. The path is
 * left in the text. */
bool maps_next(char **text, struct map_event *map);
/* Adds an event for each executable mapping in such a text, which was read at seen_ns. */
void event_add_mappings(struct event_queue *queue, int32_t pid, int64_t time_ns, char *text,
                        int64_t seen_ns);

#endif
