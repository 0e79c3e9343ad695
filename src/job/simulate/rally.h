/* Times messages between two processes. One leads, and tells the other what to play. */
#ifndef FIRN_JOB_SIMULATE_RALLY_H
#define FIRN_JOB_SIMULATE_RALLY_H

#include "run/link.h"
#include "wire/transport.h"

struct player {
    const struct transport *transport;
    int peer;
    bool leads;
    char *in, *out; /* large enough for any message */
};

enum stroke {
    STROKE_ONE_WAY = ONE_WAY,
    STROKE_BOTH_WAYS = BOTH_WAYS,
    STROKE_SENDS,    /* only the sender's own time counts */
    STROKE_RECEIVES, /* of messages that have arrived */
};

struct rally {
    int32_t size;
    enum stroke stroke;
    int64_t count;
};

struct rally_result {
    double seconds;  /* of one message */
    int64_t lost_ns; /* how long one of the two was kept from its CPU */
};

struct rally_result rally_lead(const struct player *player, struct rally rally);
/* Plays until the leader calls rally_dismiss. */
void rally_follow(const struct player *player);
void rally_dismiss(const struct player *player);

#endif
