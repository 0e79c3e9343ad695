#include "comm/nccl.h"

#include <math.h>

enum {
    TREES = 2,
    NEIGHBOURS = 3, /* in one tree: the parent and two children */
};

/* The bytes that pass any one point of a ring, summed over all rings. */
static double ring_bytes(const struct part *part)
{
    double bytes = (double)part->bytes, others = part->members - 1;
    switch (part->algorithm->collective) {
    case ALL_REDUCE:
        return 2 * bytes * others / part->members;
    case ALL_GATHER:
        return bytes * others;
    case BROADCAST:
    case REDUCE:
        return bytes;
    default:
        return bytes * others / part->members;
    }
}

/* The bytes that a member sends within its node. Each ring leaves a node through one member, and
 * stays inside at the others. */
static double ring_bytes_in_node(const struct part *part, int32_t place)
{
    const struct layout *layout = part->layout;
    bool leaves = layout->nodes > 1 && place < layout->rails;
    return ring_bytes(part) * (leaves ? 1 - 1.0 / layout->rails : 1);
}

/* The bytes that a member sends to reduce within its node and spread the result. A switch that
 * reduces takes all the data from each member once, and then each member's share of the result. */
static double reducing_bytes(const struct part *part, int32_t size)
{
    return size == 1
               ? 0
               : (double)part->bytes * (part->reduces_in_node ? size + 1 : 2 * (size - 1)) / size;
}

static double hierarchy_bytes(const struct part *part)
{
    const struct layout *layout = part->layout;
    return (double)part->bytes / layout->rails *
           (layout->network_reduces ? 1 : 2.0 * (layout->nodes - 1) / layout->nodes);
}

static double tree_bytes(const struct part *part)
{
    return (double)part->bytes / part->layout->rails / TREES;
}

struct nccl_load nccl_load(const struct part *part)
{
    const struct layout *layout = part->layout;
    struct nccl_load load = {reducing_bytes(part, layout->widest), hierarchy_bytes(part)};
    if (part->algorithm->step == nccl_ring)
        load = (struct nccl_load){ring_bytes_in_node(part, layout->widest - 1),
                                  ring_bytes(part) / layout->rails};
    else if (part->algorithm->step == nccl_tree)
        load.card = tree_bytes(part) * (layout->nodes > 3 ? 4 : layout->nodes > 2 ? 3 : 2);
    load.card *= layout->nodes > 1;
    return load;
}

static void set_peers(struct step *step, int32_t to, int32_t from, int32_t tag, double bytes)
{
    step->to = (struct peers){to, 1, .tag = tag};
    step->from = (struct peers){from, 1, .tag = tag};
    step->bytes = (int64_t)ceil(bytes);
}

static void connect_in_node(const struct part *part, double bytes, struct step *step)
{
    const struct layout *layout = part->layout;
    struct node_position own = layout->positions[part->member];
    int32_t size = layout_node_size(layout, own.node);
    if (size > 1)
        set_peers(step, layout_member(layout, own.node, (own.place + 1) % size),
                  layout_member(layout, own.node, (own.place + size - 1) % size), 0, bytes);
}

static void connect_on_rail(const struct part *part, double bytes, struct step *step)
{
    const struct layout *layout = part->layout;
    struct node_position own = layout->positions[part->member];
    int32_t nodes = layout->nodes;
    if (nodes > 1 && own.place < layout->rails)
        set_peers(step, layout_member(layout, (own.node + 1) % nodes, own.place),
                  layout_member(layout, (own.node + nodes - 1) % nodes, own.place), 1, bytes);
}

static void open_step(const struct part *part, int32_t on_a_rail, struct step *step)
{
    const struct layout *layout = part->layout;
    step->awaits = AWAITS_NOTHING;
    step->coflow_size =
        part->members - layout->loners + (layout->nodes > 1 ? layout->rails * on_a_rail : 0);
}

/* A Broadcast's ring ends before its root, and a Reduce's at it. */
static bool closes_chain(const struct part *part, int32_t to)
{
    const struct node_position *positions = part->layout->positions;
    enum collective collective = part->algorithm->collective;
    int32_t end = collective == BROADCAST ? to : part->member;
    if (collective != BROADCAST && collective != REDUCE)
        return false;
    return part->layout->nodes == 1 ? end == part->root
                                    : positions[to].node != positions[part->member].node &&
                                          positions[end].node == positions[part->root].node;
}

/* One ring for each rail; those that pass between the same two members are one transfer. */
bool nccl_ring(const struct part *part, int strand, int32_t number, struct step *step)
{
    (void)strand;
    const struct layout *layout = part->layout;
    open_step(part, layout->nodes, step);
    if (number == 0)
        connect_in_node(part, ring_bytes_in_node(part, layout->positions[part->member].place),
                        step);
    else
        connect_on_rail(part, ring_bytes(part) / layout->rails, step);
    if (step->to.count && closes_chain(part, step->to.first))
        step->bytes = 0;
    return number < 2;
}

static double own_reducing_bytes(const struct part *part)
{
    return reducing_bytes(
        part, layout_node_size(part->layout, part->layout->positions[part->member].node));
}

/* Each node reduces by itself, and each rail then has a share to reduce between the nodes. */
bool nccl_hierarchy(const struct part *part, int strand, int32_t number, struct step *step)
{
    (void)strand;
    open_step(part, part->layout->nodes, step);
    if (number == 0)
        connect_in_node(part, own_reducing_bytes(part), step);
    else
        connect_on_rail(part, hierarchy_bytes(part), step);
    return number < 2;
}

/* In a binary tree that is numbered in order, so that most links are between near nodes: a node's
 * height is its lowest bit, and node 0 is the root. -1 for none. */
static int32_t tree_neighbour(int32_t node, int32_t nodes, int which)
{
    int32_t bit = node ? node & -node : 1 << (32 - __builtin_clz((unsigned)nodes - 1));
    if (which == 0) {
        int32_t above = (node ^ bit) | bit << 1;
        return !node ? -1 : above < nodes ? above : node ^ bit;
    }
    if (which == 1)
        return node && bit > 1 ? node - bit / 2 : -1;
    for (bit /= 2; bit && node + bit >= nodes;)
        bit /= 2;
    return bit ? node + bit : -1;
}

/* The second tree is the first one mirrored or shifted, so that its inner nodes were leaves. */
static int32_t in_second_tree(int32_t node, int32_t nodes, int direction)
{
    return nodes % 2 ? (node + direction + nodes) % nodes : nodes - 1 - node;
}

/* Like nccl_hierarchy, but each rail's share goes up and down two trees, half in each. */
bool nccl_tree(const struct part *part, int strand, int32_t number, struct step *step)
{
    (void)strand;
    const struct layout *layout = part->layout;
    struct node_position own = layout->positions[part->member];
    int32_t nodes = layout->nodes, tree = (number - 1) / NEIGHBOURS;
    open_step(part, TREES * 2 * (nodes - 1), step);
    if (number == 0) {
        connect_in_node(part, own_reducing_bytes(part), step);
    } else if (nodes > 1 && own.place < layout->rails) {
        int32_t other = tree_neighbour(tree ? in_second_tree(own.node, nodes, -1) : own.node, nodes,
                                       (number - 1) % NEIGHBOURS);
        if (other >= 0) {
            other =
                layout_member(layout, tree ? in_second_tree(other, nodes, 1) : other, own.place);
            set_peers(step, other, other, 1 + tree, tree_bytes(part));
        }
    }
    return number <= TREES * NEIGHBOURS;
}
