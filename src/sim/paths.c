/* From the cables of a route to the links that flows share. */
#include <string.h>

#include "comm/picoseconds.h"
#include "sim/message.h"

enum device_kind link_layer(const struct known_link *known)
{
    return device_kind(known->key.from > known->key.to ? known->key.from : known->key.to);
}

static double capacity_of(struct network *network, struct cable cable)
{
    return cable.bandwidth / topology_slowdown(network->topology, &cable) / PS_PER_S;
}

/* A bundle is one link: its cards give each cable as much as it can take. */
static struct link *add_link(struct network *network, const struct cable *bundle)
{
    struct link *link = slab_take(&network->link_slab);
    *link = (struct link){0};
    for (uint32_t i = 0; i < cable_width(bundle); i++)
        link->capacity += capacity_of(network, cable_in_bundle(bundle, i));
    for (uint32_t i = 0; i < cable_width(bundle); i++) {
        struct cable cable = cable_in_bundle(bundle, i);
        struct known_link *known =
            map_add(&network->links, &(device[]){cable.from, cable.to}, NULL);
        known->link = link;
        known->share = capacity_of(network, cable) / link->capacity;
        link->layer = &network->layers[link_layer(known)];
    }
    return link;
}

static struct link *link_of(struct network *network, const struct cable *cable)
{
    const struct known_link *known = map_find(&network->links, &(device[]){cable->from, cable->to});
    return known ? known->link : add_link(network, cable);
}

static struct link *link_in_group(struct network *network, const struct scale_up_group *group,
                                  device server, bool is_outwards)
{
    device between = device_of(DEVICE_SCALE_UP, device_index((uint32_t)group->key));
    return link_of(network, &(struct cable){is_outwards ? server : between,
                                            is_outwards ? between : server, group->bandwidth});
}

struct link *scale_up_link(struct network *network, int32_t rank, bool is_outwards)
{
    return link_in_group(network, placement_group(network->placement, rank),
                         network->placement->locations[rank].server, is_outwards);
}

/* Each sender's last path is cached: in a ring it sends to the same server at every step. */
static struct link_path path_on_network(struct network *network, uint32_t from, uint32_t to,
                                        bool has_bytes)
{
    struct last_path *last = &network->last_paths[from % LAST_PATHS];
    link_list *hops = &network->hops;
    if (last->count && last->from == from && last->to == to)
        return (struct link_path){last->links, has_bytes ? last->count : 0, last->latency_ps};
    if (!has_bytes)
        return (struct link_path){
            .latency_ps = topology_latency_ps(network->topology, from, to, &network->route)};
    hops->count = 0;
    topology_route(network->topology, from, to, &network->route);
    array_each (cable, &network->route.cables)
        *array_push(hops) = link_of(network, cable);
    if (hops->count && hops->count <= NEAR_HOPS) {
        *last = (struct last_path){from, to, network->route.latency_ps, hops->count};
        memcpy(last->links, hops->items, hops->count * sizeof *hops->items);
    }
    return (struct link_path){hops->items, hops->count, network->route.latency_ps};
}

/* NCCL changes rails within the sender's node (PXN), and so spares the spines. */
static struct link_path path_by_relay(struct network *network, int32_t from, uint32_t relay,
                                      uint32_t to)
{
    const struct scale_up_group *group = placement_group(network->placement, from);
    link_list *hops = &network->hops;
    struct link_path path = path_on_network(network, relay, to, true);
    if (path.links != hops->items) {
        hops->count = 0;
        for (size_t i = 0; i < path.count; i++)
            *array_push(hops) = path.links[i];
    }
    *array_push(hops) = scale_up_link(network, from, true);
    *array_push(hops) = link_in_group(network, group, relay, false);
    return (struct link_path){hops->items, hops->count,
                              path.latency_ps + group->switch_ps + 2 * group->cable_ps};
}

struct link_path path_between(struct network *network, const struct message *like, int32_t from,
                              int32_t to)
{
    const struct rank_location *locations = network->placement->locations;
    uint32_t rails = network->topology->tree.rails, sender = locations[from].server,
             receiver = locations[to].server;
    int64_t latency_ps = placement_latency_ps(network->placement, from, to);
    bool has_bytes = like->flow.bytes > 0, is_nccls = like->transfer.overhead.card_efficiency < 1;
    link_list *hops = &network->hops;
    if (latency_ps < 0 && rails > 1 && is_nccls && has_bytes && locations[from].group &&
        sender % rails != receiver % rails &&
        placement_group(network->placement, from)->size == rails)
        return path_by_relay(network, from, sender - sender % rails + receiver % rails, receiver);
    if (latency_ps < 0)
        return path_on_network(network, sender, receiver, has_bytes);
    hops->count = 0;
    if (has_bytes) {
        *array_push(hops) = scale_up_link(network, from, true);
        *array_push(hops) = scale_up_link(network, to, false);
    }
    return (struct link_path){hops->items, hops->count, latency_ps, true};
}

struct link_path message_path(struct network *network, const struct message *message)
{
    return path_between(network, message, message->transfer.envelope.from,
                        message->transfer.envelope.to);
}
