/* Collectives as NCCL runs them: over all of a node's cards at once, and pipelined, so that each
 * connection carries one long transfer. nccl.c has the connections, nccl_tuning.c their times. */
#ifndef FIRN_COMM_NCCL_H
#define FIRN_COMM_NCCL_H

#include "comm/collective.h"

/* A group's members, node by node. The i-th member of each node lies on rail i. */
struct layout {
    int32_t nodes;
    int32_t rails;   /* the fewest members that a node has */
    int32_t widest;  /* the most */
    int32_t loners;  /* nodes with one member */
    int32_t *starts; /* where each node begins in `members`, and where the last ends */
    int32_t *members;
    struct node_position {
        int32_t node, place;
    } * positions; /* of each member */

    double scale_up_bandwidth, card_bandwidth;
    double scale_up_seconds; /* latency within a node */
    double ring_seconds;     /* mean latency to the next node */
    double tree_seconds;     /* latency from a leaf of the nodes' tree to its root */
    bool node_can_reduce, network_reduces;
};

static inline int32_t layout_node_size(const struct layout *layout, int32_t node)
{
    return layout->starts[node + 1] - layout->starts[node];
}

static inline int32_t layout_member(const struct layout *layout, int32_t node, int32_t place)
{
    return layout->members[layout->starts[node] + place];
}

bool nccl_ring(const struct part *part, int strand, int32_t number, struct step *step);
bool nccl_tree(const struct part *part, int strand, int32_t number, struct step *step);
bool nccl_hierarchy(const struct part *part, int strand, int32_t number, struct step *step);

/* The bytes of a pipeline's busiest member, within its node and through its card. */
struct nccl_load {
    double scale_up, card;
};

struct nccl_load nccl_load(const struct part *part);

/* Gives `part` the fastest algorithm and protocol. An algorithm that it already has is kept. */
struct overhead nccl_tune(struct part *part, enum collective collective);

#endif
