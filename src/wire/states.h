/* What a thread was doing when firn looked at it from outside. firn posts these to a mailbox of
 * their own, with either sampler. */
#ifndef FIRN_WIRE_STATES_H
#define FIRN_WIRE_STATES_H

#include <stdint.h>

enum state_kind {
    STATE_RUNNING,
    STATE_RUNNABLE, /* it waits for a CPU */
    STATE_BLOCKED,
    STATE_IN_KERNEL,   /* it runs a system call, or a page fault */
    STATE_TRANSFERS,   /* no moment, but bytes or calls that were counted */
    STATE_PAGE_FAULTS, /* likewise, a count of faults */
    STATE_RESERVED,    /* and the bytes by which its address space has outgrown its former peak */
    STATE_KIND_COUNT,
};

/* What a system call works on. */
enum state_object {
    OBJECT_NONE,
    OBJECT_FILE,
    OBJECT_DEVICE,
    OBJECT_PIPE, /* or a terminal */
    OBJECT_SOCKET,
    OBJECT_MUTEX,
    OBJECT_CLOCK, /* it only lets time pass */
    OBJECT_GIL,   /* Python's global interpreter lock */
    OBJECT_COUNT,
};

enum {
    CALL_COST_BYTES = 4096, /* a call takes about as long as moving so many bytes does */
    MOST_PATHS = 4096       /* of one rank; later ones go without a name */
};

#define CALL_PAGE_FAULT "page-fault"

/* It has no padding, as it is a key. */
struct state {
    uint8_t kind, object;
    uint8_t is_alone;     /* no thread of the rank was running or runnable */
    uint8_t holds_lock;   /* for which another thread waits */
    int16_t cpu;          /* of a running or a runnable thread */
    uint16_t path;        /* from 1, as NOTE_PATH has numbered it; 0 for none */
    int64_t size_bytes;   /* of one call, to three binary digits */
    int16_t allowed_cpus; /* of a runnable thread */
    char call[22];        /* "" if it is unknown */
};

#endif
