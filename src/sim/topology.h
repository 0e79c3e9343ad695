/* The devices of a network, and the route between two servers. Links exist only as parts of routes.
 */
#ifndef FIRN_SIM_TOPOLOGY_H
#define FIRN_SIM_TOPOLOGY_H

#include "base/units.h"
#include "sim/placement.h"

enum device_kind {
    DEVICE_SERVER,
    DEVICE_SWITCH,
    DEVICE_RACK,
    DEVICE_FABRIC,
    DEVICE_SPINE,
    DEVICE_SCALE_UP, /* all that lies between the ranks of a group */
    DEVICE_KIND_COUNT,
};

typedef uint32_t device;
#define DEVICE_INDEX_BITS 28

static inline device device_of(enum device_kind kind, uint32_t index)
{
    return (uint32_t)kind << DEVICE_INDEX_BITS | index;
}

static inline enum device_kind device_kind(device whole)
{
    return (enum device_kind)(whole >> DEVICE_INDEX_BITS);
}

static inline uint32_t device_index(device whole)
{
    return whole & ((1U << DEVICE_INDEX_BITS) - 1);
}

struct shown device_name(device whole);

/* One direction of a link; or a bundle of them, over which the cards spread their packets. */
struct cable {
    device from, to;
    double bandwidth;              /* of each link in a bundle */
    uint32_t from_count, to_count; /* a bundle's consecutive devices at each end; else 0 */
};

static inline uint32_t cable_width(const struct cable *cable)
{
    uint32_t width = cable->from_count > cable->to_count ? cable->from_count : cable->to_count;
    return width ? width : 1;
}

struct cable cable_in_bundle(const struct cable *bundle, uint32_t index);

struct route {
    ARRAY(struct cable) cables;
    int64_t latency_ps;
};

struct slow_link {
    device one, other; /* the same device twice means all its links */
    double factor;
    bool was_met;
};

struct topology {
    uint32_t servers;
    struct dimension dimensions[MOST_DIMENSIONS]; /* a fat tree has one, for its servers' links */
    size_t dimension_count;
    struct fat_tree {
        uint32_t rack_servers; /* 0 if the network is no fat tree */
        uint32_t pod_racks;    /* 0 for two tiers */
        uint32_t rack_uplinks, fabric_uplinks;
        double rack_bandwidth, fabric_bandwidth;
        uint64_t seed;
        uint32_t rails; /* servers this far apart share a rack; 1 unless rail-optimised */
        bool spreads;
    } tree;
    ARRAY(struct slow_link) slow_links;
    struct path description;
};

int topology_open(struct topology *topology, const struct sim_settings *settings,
                  const struct placement *placement, struct error *err);
void topology_free(struct topology *topology);
/* Replaces `route`. Its bandwidths do not include the slowdown of SlowLinks. */
void topology_route(const struct topology *topology, uint32_t from, uint32_t to,
                    struct route *route);
/* The latency of the route between two servers. `scratch` may be changed. */
int64_t topology_latency_ps(const struct topology *topology, uint32_t from, uint32_t to,
                            struct route *scratch);
/* How many links a server has in the dimension. */
int32_t dimension_ports(const struct dimension *dimension);
int32_t topology_ports(const struct topology *topology);
double topology_slowdown(struct topology *topology, const struct cable *cable);

#endif
