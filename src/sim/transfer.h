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

/* No two transfers of a run have the same. */
struct envelope {
    uint64_t channel; /* from a collective's hash and phase; of a plain send, how many like it went
                         before */
    int32_t from, to, tag;
    enum purpose purpose;
};

#define FIRST_TIMER_CAUSE (UINT32_C(1) << 31)

struct transfer {
    struct envelope envelope;
    int64_t bytes;
    int64_t start_ps, path_ps; /* the latter is the computing on the critical path to the former */
    void *token;               /* the sender's own */
    /* The number of the notice that set it off; or for a timer FIRST_TIMER_CAUSE + its rank. In
     * this order the network takes those of a round, however the ranks are spread. */
    uint32_t cause;
    /* As a ring's or a mesh's it stands for `count` transfers, and its tag is its sender's place.
     */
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
    int64_t settled_ps; /* of an arrival: the receiver may end from then on */
    struct transfer transfer;
};

typedef ARRAY(struct transfer) transfer_list;
typedef ARRAY(struct notice) notice_list;

#endif
