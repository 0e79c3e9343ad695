/* The shared memory through which the timer posts to the agent: firn itself, or the library in
 * every process of the application. The counting library has a second one, and the states of
 * threads a third. A sender claims any free slot, fills it and marks it ready. Slots are unordered,
 * so a sender that is stopped or killed half-way holds up nobody; the agent sorts by time. */
#ifndef FIRN_WIRE_MAILBOX_H
#define FIRN_WIRE_MAILBOX_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "wire/floats.h"
#include "wire/python.h"
#include "wire/registers.h"
#include "wire/states.h"
#include "wire/window.h"

/* Holds the mailbox's path: a descriptor of the agent, under /proc. */
#define MAILBOX_VARIABLE "FIRN_MAILBOX"
#define COUNTS_VARIABLE "FIRN_COUNTS"
#define MAILBOX_NAME "firn-mailbox-5"

enum {
    MAILBOX_NOTES = 16384,
    MAILBOX_PAYLOADS = 384,
};

enum slot_state {
    SLOT_FREE,
    SLOT_CLAIMED,
    SLOT_READY,
};

enum note_kind {
    NOTE_SAMPLE,         /* may have a payload: registers and stack */
    NOTE_EXEC,           /* the process runs a new image */
    NOTE_FORK,           /* the process is a copy of parent_pid */
    NOTE_MAPPINGS,       /* has a payload: lines of /proc/self/maps */
    NOTE_UNLOAD,         /* a library is gone: the mappings told so far no longer hold */
    NOTE_PIECES,         /* has a payload: more of the counted copy, as struct piece */
    NOTE_CLEARED,        /* the pieces told so far no longer hold */
    NOTE_EPISODE,        /* has a payload: a struct episode */
    NOTE_OBSTACLE,       /* has an obstacle */
    NOTE_STATE,          /* an amount in a state; may have a payload: registers and stack */
    NOTE_STILL,          /* more time in a state, with the stack of the thread's last blocked one */
    NOTE_HOLDER,         /* the thread holds a lock for which another waits */
    NOTE_PATH,           /* has a payload: the text of state.path */
    NOTE_PYTHON_UNKNOWN, /* has an obstacle and a python_version */
    NOTE_PYTHON_LEFT,    /* the thread's samples will have no more Python frames */
};

/* Why a preloaded library stays out of a process or a thread. */
enum obstacle {
    OBSTACLE_SHADOW_STACK,
    OBSTACLE_NO_DECODER,
    OBSTACLE_NO_MEMORY,
    OBSTACLE_FOREIGN_HANDLER,
    OBSTACLE_REPLACED_LIBC,
    OBSTACLE_SECCOMP,
    OBSTACLE_MEMORY_LIMIT,
    OBSTACLE_ALTERNATE_STACK,
    OBSTACLE_SIGNAL_LIMIT,
    OBSTACLE_COUNT,
};

#define NO_PAYLOAD UINT32_MAX

struct note {
    uint32_t kind, payload;
    int32_t pid, tid, parent_pid;
    uint32_t is_late; /* the scheduler or the tick has chosen the moment of this sample */
    int64_t time_ns;  /* CLOCK_MONOTONIC */
    int64_t weight;   /* in ns, but for the kinds of state that count bytes or faults */
    int64_t seen_ns;  /* of NOTE_MAPPINGS: when they were read */
    union {
        uint64_t pc;
        uint64_t obstacle; /* an enum obstacle, or an enum python_obstacle */
    };
    struct state state;
    union {
        int64_t calls;          /* of STATE_TRANSFERS */
        int64_t python_version; /* as in PY_VERSION_HEX */
    };
};

struct payload {
    uint64_t registers[REGISTER_COUNT];
    struct float_state floats;
    uint64_t size;
    uint64_t python_size; /* of the packed Python stack that follows those bytes, or 0 */
    char bytes[STACK_COPY_BYTES];
};

struct mailbox {
    int64_t period_ns, tick_ns;
    _Atomic int64_t thinning;          /* by now a sample is wanted once in so many periods */
    _Atomic int64_t from_ns, until_ns; /* see mailbox_window */
    uint32_t period_is_requested;
    int64_t python_period_ns; /* beside perf events, the one that the user has asked for, or 0 */
    uint32_t wants_floats;    /* beside perf events, a sample of them now and then */
    uint32_t has_peers;       /* other ranks may wait for this one */
    uint32_t allows_perf;     /* the agent has opened perf events */
    uint32_t seccomp_level;   /* the agent's mode plus its number of filters */
    _Atomic uint32_t closed;  /* the agent has stopped reading */
    _Atomic uint32_t unloads; /* raised before a library is unloaded */
    _Atomic uint32_t next_note, next_payload; /* where to look first; the agent rewinds them */
    _Atomic int64_t lost_ns;
    _Atomic uint8_t note_states[MAILBOX_NOTES], payload_states[MAILBOX_PAYLOADS];
    struct note notes[MAILBOX_NOTES];
    struct payload payloads[MAILBOX_PAYLOADS];
};

/* When samples and episodes are wanted. The agent sets it as it learns of the launch. */
static inline struct window mailbox_window(const struct mailbox *mailbox)
{
    return (struct window){mailbox->from_ns, mailbox->until_ns};
}

/* Sets the note's payload. NULL if none is free; the note can still be posted. */
struct payload *payload_claim(struct mailbox *mailbox, struct note *note);
void payload_give_back(struct mailbox *mailbox, struct note *note);
/* False if no slot is free; the payload is then given back. */
bool note_post(struct mailbox *mailbox, const struct note *note);
/* Posts it, or counts its time as lost. */
void sample_post(struct mailbox *mailbox, const struct note *note);

#endif
