/* What the names in a GPU timeline mean. */
#ifndef FIRN_COMM_GPU_MEANINGS_H
#define FIRN_COMM_GPU_MEANINGS_H

#include "comm/collective.h"
#include "run/pivot.h"

#define NO_COLLECTIVE COLLECTIVE_COUNT

enum activity_use {
    USE_COMPUTE, /* these three are work */
    USE_COMMUNICATION,
    USE_COPY,
    USE_NONE,
    USE_HOST_WAIT,   /* a call that blocks until the GPU has come so far */
    USE_STREAM_WAIT, /* one that lets a stream wait for another */
    USE_INPUT,       /* the wait for a batch */
    USE_ISSUE,       /* it starts a collective */
    USE_BACKWARD,    /* a node of the backward pass */
    USE_GRADIENT,    /* one that completes a gradient, for which DDP may start a collective */
    USE_AWAIT,       /* what follows it needs the collectives so far */
    USE_USERS_CODE,
};

enum {
    WORK_USES = USE_NONE
};

struct meaning {
    enum activity_kind kind;
    enum activity_use use;
    enum collective collective;
    const char *name;
    const char *label; /* of a kernel, without its types; of a Python frame, its function */
    const char *file;  /* of the user's code; with `line` */
    int64_t line;
};

/* One for each row of activity_names. The caller frees them. */
struct meaning *meanings_of(const struct pivot *pivot, struct pool *strings);
/* The collective in a name such as "_allgather_base" or "ncclKernel_AllReduce_RING_LL". */
enum collective collective_in_name(const char *name);
/* Whether "FILE(LINE): FUNCTION" lies outside PyTorch and Python's own modules. */
bool is_users_frame(const char *frame);
/* Whether a phase of this name is one step of training. */
bool is_step_name(const char *name);

#endif
