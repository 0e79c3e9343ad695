/* What a replay does at each traced call. */
#ifndef FIRN_COMM_TRACED_STEPS_H
#define FIRN_COMM_TRACED_STEPS_H

#include "comm/traced.h"

/* A call that takes longer has waited, or has moved much. */
#define BRIEF_CALL_NS 2000

enum role {
    ROLE_KEPT,
    ROLE_OUTSIDE, /* MPI_Init, MPI_Finalize */
    ROLE_IDLE,    /* it has nothing to replay, and rightly so */
    ROLE_PROBES,
    ROLE_POSTS,
    ROLE_WAITS,
};

struct traced_step {
    int64_t call;
    enum step_kind {
        STEP_RECEIVE,
        STEP_SEND,
        STEP_SEND_WHEN_ASKED,
        STEP_COLLECTIVE,
        STEP_ANNOUNCE, /* the envelope of a message that is probed for */
        STEP_ASK,      /* the receiver's go-ahead for a large message */
        STEP_PROBE,
        STEP_AWAIT_RECEIVE,
        STEP_AWAIT_SEND,
        STEP_AWAIT_COLLECTIVE,
    } kind;
    uint32_t row; /* of the transfer, or of the part in a collective */
};

/* When a member came to wait for a collective. */
struct traced_arrival {
    uint64_t collective;
    int64_t ns, rank;
};

#endif
