/* A message is a transfer in flight. This header is internal to the network's files. */
#ifndef FIRN_SIM_MESSAGE_H
#define FIRN_SIM_MESSAGE_H

#include "sim/network.h"

#define LAST_PATHS 16384

/* What a message waits for. Within a scale-up group a transfer is two messages: one out of the
 * sender, and one into the receiver, which serializes it again. */
enum stage {
    STAGE_LAUNCHING,
    STAGE_LEAVING,
    STAGE_LEAVING_IN_QUEUE,
    STAGE_ARRIVING,
    STAGE_ACKNOWLEDGING,
    STAGE_SCALE_UP_LEAVING,
    STAGE_SCALE_UP_FIRST_PACKET,
    STAGE_SCALE_UP_ENTERING,
    STAGE_SCALE_UP_HELD, /* it has entered faster than its sender gave it */
    STAGE_SCALE_UP_ARRIVING,
    STAGE_COFLOW_LAUNCHING, /* only for a coflow's `own` message */
    STAGE_IN_COFLOW,
};

struct message {
    struct flow flow;
    enum stage stage;
    int64_t latency_ps; /* of its path; until routed, the scale-up group's latency or -1 */
    int64_t began_ps;
    struct transfer transfer;
    /* The other message of a scale-up transfer while both exist, or its coflow's `own`. */
    struct message *partner;
    struct message *queued; /* the next in the queue between the same two ranks */
    int64_t earliest_ps;    /* the earliest arrival; in a coflow, the earliest departure */
};

/* network.c */

/* A transfer's size on the wire: with headers, and with the overhead of a library's protocol. */
struct load {
    double bytes, packets;
};

struct load wire_load(const struct network *network, const struct transfer *transfer,
                      bool is_in_group);
void message_wait(struct network *network, struct message *message, enum stage stage,
                  int64_t span_ps);
/* The message's event comes when the flow has moved its bytes. */
void message_start_flow(struct network *network, struct message *message, struct link *const *links,
                        const float *weights, size_t count);
/* How long the message's first packet takes on a scale-up link. */
int64_t message_packet_ps(const struct network *network, const struct message *message);

/* paths.c */

struct link_path {
    struct link *const *links; /* valid until the next path is asked for */
    size_t count;
    int64_t latency_ps;
    bool is_in_group;
};

struct last_path {
    uint32_t from, to;
    int64_t latency_ps;
    size_t count;
    struct link *links[NEAR_HOPS];
};

/* The path between two ranks for a message such as `like`. Links are created only to carry bytes,
 * so an empty message's path has a latency but no links. */
struct link_path path_between(struct network *network, const struct message *like, int32_t from,
                              int32_t to);
struct link_path message_path(struct network *network, const struct message *message);
struct link *scale_up_link(struct network *network, int32_t rank, bool is_outwards);

#endif
