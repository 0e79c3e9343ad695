/* A rank's MPI calls, one by one. The layer writes them into the ring of wire/mpi_stats.h, and the
 * agent moves them to a file, a piece at a time. All numbers in a piece are varints.
 *
 * A call is: its function; its start less that of the call before, zigzag; its duration, both in
 * ticks; and its events, up to TRACE_END. An event is its kind and the numbers named below. A peer,
 * root or tag has 1 added, so that 0 is any or none. Ranks are those of the world, and a request
 * of 0 means that the call itself waits. */
#ifndef FIRN_WIRE_TRACE_H
#define FIRN_WIRE_TRACE_H

#include <stdint.h>

#define TRACE_SUFFIX ".trace"
#define MOST_TRACE_BYTES (INT64_C(1) << 30)      /* of a rank's file; what lies before is kept */
#define TRACE_MAGIC UINT64_C(0x3163727420726966) /* "fir trc1" */

enum trace_event {
    TRACE_END,
    TRACE_SEND,       /* group, peer, tag, request, bytes */
    TRACE_RECEIVE,    /* group, peer, tag, request */
    TRACE_COLLECTIVE, /* group, root, function (as a tag; it may be none), request, bytes */
    TRACE_DONE,       /* request */
    TRACE_CANCEL,     /* request */
    TRACE_GROUP,      /* size, and so many ranks; it gets the next number */
    TRACE_MADE_GROUP, /* the same, in the call that makes it, and so in one order on all members */
};

enum {
    GROUP_UNKNOWN, /* an intercommunicator */
    GROUP_WORLD,
    FIRST_GROUP,
    TRACE_RING_BYTES = 32 << 20,
};

/* It stands before each piece. The first piece holds the functions' names, each ended by a NUL. */
struct trace_piece {
    uint64_t magic;
    int64_t ticks, monotonic_ns, unix_ns; /* one instant */
    uint64_t size, has_overflowed;
};

#endif
