/* Where a group's members are: on which nodes, and with what links between them. */
#include <math.h>

#include "base/memory.h"
#include "base/text.h"
#include "comm/nccl.h"
#include "sim/plan.h"

/* NVSwitch reduces from Hopper on, and only nodes of eight or more have one. */
#define LEAST_REDUCING_GPUS 8
#define LEAST_REDUCING_BANDWIDTH 450e9

struct known_layout {
    const char *key; /* the group's name, pooled */
    struct layout *layout;
};

struct known_node {
    uint64_t key; /* a scale-up group, or a rank that has none */
    int32_t size;
};

void planner_init(struct planner *planner, const struct sim_settings *settings,
                  const struct placement *placement, const struct topology *topology,
                  const struct grid *grid)
{
    *planner = (struct planner){settings, placement, topology, grid, MAP_OF(struct known_layout)};
}

void planner_free(struct planner *planner)
{
    map_each (struct known_layout, known, &planner->layouts) {
        free(known->layout->starts);
        free(known->layout->members);
        free(known->layout->positions);
        free(known->layout);
    }
    map_free(&planner->layouts);
}

/* Nodes are in the order of their first members. */
static void find_nodes(struct layout *layout, const struct placement *placement,
                       const struct group *group)
{
    struct map nodes = MAP_OF(struct known_node);
    layout->positions = memory_new((size_t)group->size, sizeof *layout->positions);
    layout->members = memory_new((size_t)group->size, sizeof *layout->members);
    for (int32_t member = 0; member < group->size; member++) {
        int32_t rank = group_rank(group, member);
        uint64_t scale_up = placement->locations[rank].group;
        struct known_node *node =
            map_add(&nodes, &(uint64_t){scale_up ? scale_up << 32 : (uint64_t)rank}, NULL);
        layout->positions[member] =
            (struct node_position){(int32_t)map_index(&nodes, node), node->size++};
    }
    layout->starts = memory_new(nodes.count + 1, sizeof *layout->starts);
    layout->rails = group->size;
    map_each (struct known_node, node, &nodes) {
        layout->starts[layout->nodes + 1] = layout->starts[layout->nodes] + node->size;
        layout->nodes++;
        layout->rails = node->size < layout->rails ? node->size : layout->rails;
        layout->widest = node->size > layout->widest ? node->size : layout->widest;
        layout->loners += node->size == 1;
    }
    for (int32_t member = 0; member < group->size; member++)
        layout->members[layout->starts[layout->positions[member].node] +
                        layout->positions[member].place] = member;
    map_free(&nodes);
}

static void measure_nodes(struct layout *layout, const struct planner *planner,
                          const struct group *group)
{
    const struct sim_settings *settings = planner->settings;
    bool is_auto = text_equal(settings->switch_reduction, "auto");
    layout->scale_up_bandwidth = INFINITY;
    layout->network_reduces = text_matches_any(settings->switch_reduction, "network both");
    layout->node_can_reduce =
        layout->rails > 2 && text_matches_any(settings->switch_reduction, "auto scale-up both");
    for (int32_t node = 0; node < layout->nodes; node++) {
        int32_t first = group_rank(group, layout_member(layout, node, 0)),
                last = group_rank(group,
                                  layout_member(layout, node, layout_node_size(layout, node) - 1));
        const struct scale_up_group *scale_up = placement_group(planner->placement, first);
        if (!scale_up)
            continue;
        layout->scale_up_bandwidth = fmin(layout->scale_up_bandwidth, scale_up->bandwidth);
        layout->scale_up_seconds =
            fmax(layout->scale_up_seconds,
                 (double)placement_latency_ps(planner->placement, first, last) / PS_PER_S);
        layout->node_can_reduce &=
            !is_auto || (planner->placement->node_size >= LEAST_REDUCING_GPUS &&
                         scale_up->bandwidth >= LEAST_REDUCING_BANDWIDTH);
    }
}

/* The route between the first members of two nodes. */
static void route_between(const struct layout *layout, const struct planner *planner,
                          const struct group *group, int32_t from, int32_t to, struct route *route)
{
    const struct rank_location *locations = planner->placement->locations;
    topology_route(planner->topology,
                   locations[group_rank(group, layout_member(layout, from, 0))].server,
                   locations[group_rank(group, layout_member(layout, to, 0))].server, route);
}

static void measure_network(struct layout *layout, const struct planner *planner,
                            const struct group *group)
{
    const struct topology *topology = planner->topology;
    bool is_uniform = topology->dimension_count == 1 || layout->nodes == 1;
    struct route route = {0};
    layout->card_bandwidth = is_uniform ? topology->dimensions->bandwidth : INFINITY;
    for (int32_t node = 0; node < layout->nodes; node++) {
        route_between(layout, planner, group, node, (node + 1) % layout->nodes, &route);
        layout->ring_seconds += (double)route.latency_ps / PS_PER_S / layout->nodes;
        array_each (cable, &route.cables)
            if (!is_uniform)
                layout->card_bandwidth = fmin(layout->card_bandwidth, cable->bandwidth);
    }
    for (int32_t node = 1; node < layout->nodes; node *= 2) {
        route_between(layout, planner, group, node, 2 * node < layout->nodes ? 2 * node : 0,
                      &route);
        layout->tree_seconds += (double)route.latency_ps / PS_PER_S;
    }
    array_free(&route.cables);
}

const struct layout *planner_layout(struct planner *planner, const struct group *group)
{
    struct known_layout *known = map_add(&planner->layouts, &group->key, NULL);
    if (!known->layout) {
        known->layout = memory_new(1, sizeof *known->layout);
        find_nodes(known->layout, planner->placement, group);
        measure_nodes(known->layout, planner, group);
        measure_network(known->layout, planner, group);
    }
    return known->layout;
}
