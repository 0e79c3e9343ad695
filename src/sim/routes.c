/* The route between two servers of a topology. */
#include "base/map.h"
#include "sim/topology.h"

static void add_hop(struct route *route, device *at, device next, double bandwidth,
                    int64_t latency_ps)
{
    *array_push(&route->cables) = (struct cable){*at, next, bandwidth};
    route->latency_ps += latency_ps;
    *at = next;
}

struct cable cable_in_bundle(const struct cable *bundle, uint32_t index)
{
    uint64_t width = cable_width(bundle);
    return (struct cable){bundle->from + (uint32_t)(index * (uint64_t)bundle->from_count / width),
                          bundle->to + (uint32_t)(index * (uint64_t)bundle->to_count / width),
                          bundle->bandwidth};
}

/* `count` consecutive switches. A route takes one, or all if the cards spread their packets. */
struct tier {
    device first;
    uint32_t count;
    double bandwidth; /* of the links that lead there */
};

static uint32_t rack_of(const struct fat_tree *tree, uint32_t server)
{
    return tree->rails == 1
               ? server / tree->rack_servers
               : server / tree->rails / tree->rack_servers * tree->rails + server % tree->rails;
}

static void route_in_tree(const struct topology *topology, uint32_t from, uint32_t to,
                          struct route *route)
{
    const struct fat_tree *tree = &topology->tree;
    const struct dimension *edge = topology->dimensions;
    uint64_t key[] = {from, to, tree->seed}, hash = tree->spreads ? 0 : hash_bytes(key, sizeof key);
    uint32_t rack = rack_of(tree, from), far_rack = rack_of(tree, to),
             pod = tree->pod_racks ? rack / tree->pod_racks : 0,
             far_pod = tree->pod_racks ? far_rack / tree->pod_racks : 0,
             planes = tree->rack_uplinks, plane = (uint32_t)(hash % planes);
    enum device_kind above = tree->pod_racks ? DEVICE_FABRIC : DEVICE_SPINE;
    struct tier tiers[6], *end = tiers;
    *end++ = (struct tier){device_of(DEVICE_RACK, rack), 1, edge->bandwidth};
    if (rack != far_rack)
        *end++ =
            (struct tier){device_of(above, pod * planes + plane), planes, tree->rack_bandwidth};
    if (pod != far_pod) {
        uint32_t spine =
            plane * tree->fabric_uplinks + (uint32_t)(hash >> 32) % tree->fabric_uplinks;
        *end++ = (struct tier){device_of(DEVICE_SPINE, spine), planes * tree->fabric_uplinks,
                               tree->fabric_bandwidth};
        *end++ = (struct tier){device_of(above, far_pod * planes + plane), planes,
                               tree->fabric_bandwidth};
    }
    if (rack != far_rack)
        *end++ = (struct tier){device_of(DEVICE_RACK, far_rack), 1, tree->rack_bandwidth};
    *end++ = (struct tier){to, 1, edge->bandwidth};
    device at = from;
    for (const struct tier *tier = tiers; tier < end; tier++) {
        add_hop(route, &at, tier->first, tier->bandwidth, edge->latency_ps);
        if (tree->spreads) {
            struct cable *bundle = &route->cables.items[route->cables.count - 1];
            bundle->from_count = tier > tiers ? tier[-1].count : 1;
            bundle->to_count = tier->count;
        }
    }
}

/* One dimension after another; the first varies fastest in a server's number. */
static void route_by_dimensions(const struct topology *topology, device at, uint32_t to,
                                struct route *route)
{
    uint32_t stride = 1, switches = 0;
    for (const struct dimension *dimension = topology->dimensions; at != to; dimension++) {
        uint32_t extent = (uint32_t)dimension->extent, place = at / stride % extent,
                 goal = to / stride % extent, base = at - place * stride,
                 forwards = goal >= place ? goal - place : goal + extent - place,
                 step = 2 * forwards <= extent ? 1 : extent - 1;
        if (place != goal && dimension->shape == SHAPE_SWITCH)
            add_hop(route, &at,
                    device_of(DEVICE_SWITCH,
                              switches + base / stride / extent * stride + base % stride),
                    dimension->bandwidth, dimension->latency_ps);
        while (place != goal) {
            place = dimension->shape == SHAPE_RING ? (place + step) % extent : goal;
            add_hop(route, &at, base + place * stride, dimension->bandwidth, dimension->latency_ps);
        }
        switches += dimension->shape == SHAPE_SWITCH ? topology->servers / extent : 0;
        stride *= extent;
    }
}

void topology_route(const struct topology *topology, uint32_t from, uint32_t to,
                    struct route *route)
{
    route->cables.count = 0;
    route->latency_ps = 0;
    if (from == to)
        return;
    if (topology->tree.rack_servers)
        route_in_tree(topology, from, to, route);
    else
        route_by_dimensions(topology, from, to, route);
}

int64_t topology_latency_ps(const struct topology *topology, uint32_t from, uint32_t to,
                            struct route *scratch)
{
    if (topology->tree.rack_servers) {
        topology_route(topology, from, to, scratch);
        return scratch->latency_ps;
    }
    int64_t latency_ps = 0;
    for (const struct dimension *dimension = topology->dimensions; from != to; dimension++) {
        uint32_t extent = (uint32_t)dimension->extent,
                 forwards = (to % extent + extent - from % extent) % extent,
                 hops = dimension->shape == SHAPE_SWITCH ? 2
                        : dimension->shape == SHAPE_FULL ? 1
                        : 2 * forwards <= extent         ? forwards
                                                         : extent - forwards;
        latency_ps += forwards ? hops * dimension->latency_ps : 0;
        from /= extent;
        to /= extent;
    }
    return latency_ps;
}
