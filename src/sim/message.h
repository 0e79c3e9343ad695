/* A transfer on its way, as the parts of the network share it. */
#ifndef FIRN_SIM_MESSAGE_H
#define FIRN_SIM_MESSAGE_H

#include "sim/network.h"

#define LAST_PATHS 16384

/* What a passage waits for. Within a scale-up group a transfer has two: one out of the sender, and
 * one into the receiver, which serializes it again. */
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
    STAGE_COFLOW_LAUNCHING, /* of a cohort's own passage */
    STAGE_IN_COFLOW,
};

struct message {
    struct flow flow;
    enum stage stage;
    int64_t latency_ps; /* at first that within its scale-up group, or -1 */
    int64_t began_ps;
    struct transfer transfer;
    struct message *partner; /* the other of the two, while both last; or its cohort's own */
    struct message *queued;  /* the next of the pair */
    int64_t earliest_ps;     /* of the arrival; in a cohort, of the departure */
};

/* network.c */

/* With headers, and what a library's protocol takes. */
struct load {
    double bytes, packets;
};

struct load wire_load(const struct network *network, const struct transfer *transfer,
                      bool is_in_group);
void message_wait(struct network *network, struct message *message, enum stage stage,
                  int64_t span_ps);
/* It is due when its bytes have moved. */
void message_start_flow(struct network *network, struct message *message, struct link *const *links,
                        const float *weights, size_t count);
/* The time of its first packet on a scale-up link. */
int64_t message_packet_ps(const struct network *network, const struct message *message);

/* ways.c */

struct link_path {
    struct link *const *links; /* until the next call */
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

/* Between two ranks, for a transfer like that of the passage. A link is known only once it carries
 * bytes, so without any the way has none. */
struct link_path path_between(struct network *network, const struct message *like, int32_t from,
                              int32_t to);
struct link_path message_path(struct network *network, const struct message *message);
struct link *scale_up_link(struct network *network, int32_t rank, bool is_outwards);

#endif
