/* What NCCL's forms and protocols cost, and the choice among them. The latencies are those of its
 * own tuning model, less 0.3 us within a node and 2 us between nodes, for which the modelled links
 * stand. The efficiencies are those that nccl-tests shows on large messages. */
#include <math.h>

#include "base/memory.h"
#include "comm/nccl.h"
#include "comm/picoseconds.h"

#define SECONDS_PER_US 1e-6
#define TREE_EFFICIENCY 0.8 /* of a card that serves a parent and children */
#define PROXY_US 0.7        /* the least for a step of a ring that crosses the network */
/* A factor on the time to fill a pipeline: 2 with pieces of the best size, more in real trees. */
#define FILLING 3.0
#define BUFFER_BYTES 0x1p22 /* the most that a connection holds at once */

struct protocol {
    const char *name;
    double launch_us;
    struct hop_cost {
        double scale_up_us, card_us;
    } ring, tree;
    float scale_up_efficiency, card_efficiency;
    bool reduces_in_node;
};

enum {
    LOW_LATENCY,
    LOW_LATENCY_128,
    SIMPLE,
    SWITCH_REDUCTION,
};

static const struct protocol protocols[] = {
    [LOW_LATENCY] = {"ll", 6.6, {0.3, 0.7}, {0.3, 3}, 0.39F, 0.23F},
    [LOW_LATENCY_128] = {"ll128", 14, {1.6, 2}, {0.95, 6.5}, 0.72F, 0.83F},
    [SIMPLE] = {"simple", 8.4, {3.1, 12}, {3.7, 12}, 0.78F, 0.92F},
    [SWITCH_REDUCTION] = {"nvls", 25, {0, 12}, {0, 12}, 0.68F, 0.92F, true},
};

/* The first byte's trip from one end of the pipeline to the other. */
struct traversal {
    double seconds;
    double relays; /* hops between nodes, at each of which it waits for a piece to fill */
};

static struct traversal round_the_rings(const struct part *part, const struct protocol *protocol)
{
    const struct layout *layout = part->layout;
    enum collective collective = part->algorithm->collective;
    double lap =
        (part->members - layout->nodes) *
            (fmax(protocol->ring.scale_up_us, layout->nodes > 1 ? PROXY_US : 0) * SECONDS_PER_US +
             layout->scale_up_seconds) +
        (layout->nodes - 1) * (protocol->ring.card_us * SECONDS_PER_US + layout->ring_seconds);
    /* Only in a chain do members start without data of their own. */
    return (struct traversal){collective == ALL_REDUCE ? 2 * lap : lap,
                              collective == BROADCAST || collective == REDUCE ? layout->nodes - 1
                                                                              : 0};
}

static struct traversal up_and_down(const struct part *part, const struct protocol *protocol)
{
    const struct layout *layout = part->layout;
    double in_node = protocol->reduces_in_node ? 1 : layout->widest - 1,
           levels = ceil(log2(layout->nodes)), hop = protocol->tree.card_us * SECONDS_PER_US,
           between = levels * hop + layout->tree_seconds;
    if (part->algorithm->step == nccl_hierarchy && layout->nodes > 1) {
        levels = 1;
        between = layout->network_reduces
                      ? hop + layout->ring_seconds
                      : (layout->nodes - 1) *
                            (protocol->ring.card_us * SECONDS_PER_US + layout->ring_seconds);
    }
    return (struct traversal){
        2 * (between +
             in_node * (protocol->tree.scale_up_us * SECONDS_PER_US + layout->scale_up_seconds)),
        2 * levels};
}

/* Returns the time on an idle network. */
static double estimate(const struct part *part, const struct protocol *protocol,
                       struct overhead *overhead)
{
    const struct layout *layout = part->layout;
    *overhead = (struct overhead){protocol->scale_up_efficiency, protocol->card_efficiency};
    if (part->algorithm->step == nccl_tree && layout->nodes > 2)
        overhead->card_efficiency *= (float)TREE_EFFICIENCY;
    struct nccl_load load = nccl_load(part);
    struct traversal traversal = part->algorithm->step == nccl_ring
                                     ? round_the_rings(part, protocol)
                                     : up_and_down(part, protocol);
    double moving = fmax(load.scale_up / layout->scale_up_bandwidth / overhead->scale_up_efficiency,
                         load.card / layout->card_bandwidth / overhead->card_efficiency);
    /* Small pieces fill a pipeline sooner, but each has its latency. */
    double filling = fmin(FILLING * sqrt(traversal.seconds * moving),
                          traversal.relays * BUFFER_BYTES / layout->card_bandwidth);
    double delay = protocol->launch_us * SECONDS_PER_US + traversal.seconds + filling,
           last_hop = layout->nodes > 1 ? layout->ring_seconds : layout->scale_up_seconds;
    overhead->delay_ps = llround(fmin(fmax(0, delay - last_hop) * PS_PER_S, (double)LATEST_PS));
    return delay + moving;
}

static bool suits(const struct part *part, const struct protocol *protocol, bool is_named)
{
    const struct layout *layout = part->layout;
    if (protocol->reduces_in_node &&
        (!layout->node_can_reduce || part->algorithm->step == nccl_ring))
        return false;
    if (is_named || part->algorithm->collective != ALL_REDUCE || part->algorithm->step == nccl_ring)
        return true;
    if (part->algorithm->step == nccl_tree)
        return layout->nodes > 1;
    /* NCCL goes hierarchical only with a switch that reduces, and not with a low-latency
     * protocol. */
    return layout->nodes == 1 ? protocol->reduces_in_node
                              : layout->network_reduces && protocol >= &protocols[SIMPLE];
}

struct overhead nccl_tune(struct part *part, enum collective collective)
{
    const struct protocol *simple = &protocols[SIMPLE];
    const struct algorithm *named = part->algorithm;
    struct overhead best = {simple->scale_up_efficiency, simple->card_efficiency,
                            llround(simple->launch_us * PS_PER_US)};
    double least = INFINITY;
    for (struct part trial = {algorithms, part->members, .bytes = part->bytes, part->layout};
         trial.algorithm->name; trial.algorithm++) {
        if (trial.algorithm->collective != collective || !(trial.algorithm->traits & TRAIT_NCCL) ||
            (named && trial.algorithm != named))
            continue;
        if (trial.algorithm->pattern != PATTERN_PIPELINE) {
            part->algorithm = trial.algorithm;
            break;
        }
        for (const struct protocol *protocol = protocols;
             protocol < protocols + COUNT_OF(protocols); protocol++) {
            struct overhead overhead;
            trial.reduces_in_node = protocol->reduces_in_node;
            double seconds = estimate(&trial, protocol, &overhead);
            if (seconds < least && suits(&trial, protocol, named)) {
                least = seconds;
                best = overhead;
                part->algorithm = trial.algorithm;
                part->protocol = protocol->name;
                part->reduces_in_node = trial.reduces_in_node;
            }
        }
    }
    return best;
}
