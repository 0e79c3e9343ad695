/* What passes between the ranks and the network. It holds no pointer that the other side reads, as
 * the two may be different processes. */
#ifndef FIRN_SIM_TRANSFER_H
#define FIRN_SIM_TRANSFER_H

#include "base/array.h"
#include "comm/collective.h"

enum purpose {
    PURPOSE_PLAIN,
    PURPOSE_COLLECTIVE,
    PURPOSE_SYNCHRONIZATION,
};

/* Identifies a transfer: no two of a run have the same envelope. */
struct envelope {
    /* From a collective's hash and phase; for a plain send, the number of earlier ones with the
     * same ranks and tag. */
    uint64_t channel;
    int32_t from, to, tag;
    enum purpose purpose;
};

#define FIRST_TIMER_CAUSE (UINT32_C(1) << 31)

struct transfer {
    struct envelope envelope;
    int64_t bytes;
    int64_t start_ps;
    int64_t path_ps; /* the computing time on the critical path to `start_ps` */
    void *token;     /* the sender's `struct exchange` */
    /* The number of the notice that set it off, or for a timer FIRST_TIMER_CAUSE + its rank. The
     * network takes a round's transfers in this order, however the ranks are sharded. */
    uint32_t cause;
    /* With PATTERN_RING or PATTERN_MESH this is a long flow: it stands for `count` transfers, and
     * its tag is the sender's index among the members. */
    enum transfer_pattern pattern;
    int32_t count, coflow_size;
    struct overhead overhead;
};

struct notice {
    enum {
        NOTICE_LEFT,
        NOTICE_ARRIVED, /* the only one for the receiver */
        NOTICE_ACKNOWLEDGED,
    } kind;
    uint32_t number;    /* within its round */
    int64_t settled_ps; /* for an arrival: the earliest time at which the receiving rank may end */
    struct transfer transfer;
};

typedef ARRAY(struct transfer) transfer_list;
typedef ARRAY(struct notice) notice_list;

#endif
