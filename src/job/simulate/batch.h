/* Times batches of messages between two processes. One leads, and tells the other each batch. */
#ifndef FIRN_JOB_SIMULATE_BATCH_H
#define FIRN_JOB_SIMULATE_BATCH_H

#include "run/link.h"
#include "wire/transport.h"

struct endpoint {
    const struct transport *transport;
    int peer;
    bool leads;
    char *in, *out; /* large enough for any message */
};

enum batch_kind {
    BATCH_ONE_WAY = ONE_WAY,
    BATCH_BOTH_WAYS = BOTH_WAYS,
    BATCH_SENDS,    /* only the sender's own time counts */
    BATCH_RECEIVES, /* of messages that have arrived */
};

struct batch {
    int32_t size;
    enum batch_kind kind;
    int64_t count;
};

struct batch_result {
    double seconds;  /* of one message */
    int64_t lost_ns; /* how long one of the two was kept from its CPU */
};

struct batch_result batch_lead(const struct endpoint *endpoint, struct batch batch);
/* Runs the leader's batches until it calls batch_dismiss. */
void batch_follow(const struct endpoint *endpoint);
void batch_dismiss(const struct endpoint *endpoint);

#endif
