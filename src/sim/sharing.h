/* Max-min fair sharing of links among flows, by progressive filling. Only the flows that a change
 * can reach, through shared links, are looked at again, and of those only the ones that are fast
 * enough to be affected. A flow may stand for several that keep one pace: it then weighs on each
 * link as much as they do. Rates are in bytes a picosecond. */
#ifndef FIRN_SIM_SHARING_H
#define FIRN_SIM_SHARING_H

#include "sim/bins.h"
#include "sim/event_queue.h"

/* Links of one kind, whose traffic is followed over time. */
struct layer {
    double load;
    int64_t since_ps;
    struct bins bytes;
};

struct crossing {
    struct flow *flow;
    double rate; /* a copy of the flow's, to skip slow flows quickly; infinite at first */
    uint32_t hop;
    float weight;
};

struct link {
    double capacity;
    struct layer *layer;
    ARRAY(struct crossing) flows;
    double weight; /* the sum over `flows` */

    double spare;  /* while solving: the capacity not yet given out */
    size_t rising; /* while solving: the flows that have no rate yet */
    double rising_weight;
    uint64_t visit;

    double load;
    double bytes, packets; /* of the flows that have left */
    bool is_busy, is_full;
    int64_t since_ps, busy_ps, full_ps;
    size_t most_flows;
    size_t crowd; /* the number of flows in the last solve that reached it */

    int64_t reserved_ps; /* until then, a long flow counts on having it alone */
    uint32_t demand;     /* in long_flows.c: its demand's index, plus 1; else 0 */
};

enum {
    NEAR_HOPS = 6
};

struct hop {
    struct link *link;
    uint32_t place; /* among the link's flows */
    float weight;
};

struct flow {
    struct sim_event due; /* when its last byte leaves */
    double left, rate;
    int64_t since_ps;
    uint64_t visit;
    uint32_t hop_count;
    struct hop *hops;
    double bytes, packets;
    struct hop near_hops[NEAR_HOPS];
};

typedef ARRAY(struct link *) link_list;

struct sharing {
    struct event_queue *events;
    link_list changed, reached;
    heap shares;
    uint64_t visit;
    double floor; /* flows slower than this are not affected by the changes */
};

/* The flow has its bytes and packets, and is otherwise zeroed. It gets its rate at the next solve.
 * Without `weights` each is 1. */
void sharing_add(struct sharing *sharing, struct flow *flow, struct link *const *links,
                 const float *weights, size_t count);
/* Credits the flow's links with `share_moved` of its bytes and packets. */
void sharing_remove(struct sharing *sharing, struct flow *flow, double share_moved);
void sharing_solve(struct sharing *sharing, int64_t now_ps);
void sharing_free(struct sharing *sharing);

/* From 0 to 1. */
double flow_progress(const struct flow *flow, int64_t now_ps);

#endif
