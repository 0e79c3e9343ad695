#include "sim/placement.h"

#include "base/memory.h"
#include "sim/mapping.h"

static void form_nodes(struct placement *placement, const struct sim_settings *settings)
{
    placement->node_size = (uint32_t)settings->gpus_per_node;
    for (struct rank_location *location = placement->locations;
         location < placement->locations + placement->ranks; location++) {
        uint64_t node = location->server / (uint64_t)settings->gpus_per_node;
        struct scale_up_group *group = map_add(&placement->groups, &node, NULL);
        *group = (struct scale_up_group){node, settings->scale_up_bandwidth, settings->scale_up_ps};
        location->group = 1 + (uint32_t)map_index(&placement->groups, group);
    }
}

int placement_open(struct placement *placement, int32_t ranks, const char *path,
                   const struct sim_settings *settings, struct error *err)
{
    *placement = (struct placement){memory_new((size_t)ranks, sizeof(struct rank_location)), ranks,
                                    (uint32_t)ranks, 0, MAP_OF(struct scale_up_group)};
    for (int32_t rank = 0; rank < ranks; rank++)
        placement->locations[rank].server = (uint32_t)rank;
    if (path && mapping_load(placement, path, err) < 0)
        return -1;
    placement->has_own_groups = placement->groups.count;
    if (settings->gpus_per_node && !placement->has_own_groups)
        form_nodes(placement, settings);
    struct scale_up_group *groups = placement->groups.entries;
    for (int32_t rank = 0; rank < ranks; rank++)
        if (placement->locations[rank].group)
            groups[placement->locations[rank].group - 1].size++;
    bool has_bandwidth = sim_settings_has(settings, "ScaleUpBandwidth");
    map_each (struct scale_up_group, group, &placement->groups) {
        if (has_bandwidth)
            group->bandwidth = settings->scale_up_bandwidth;
        if (group->size > placement->node_size)
            placement->node_size = group->size;
    }
    return 0;
}

void placement_free(struct placement *placement)
{
    free(placement->locations);
    map_free(&placement->groups);
}

const struct scale_up_group *placement_group(const struct placement *placement, int32_t rank)
{
    uint32_t place = placement->locations[rank].group;
    return place ? (const struct scale_up_group *)placement->groups.entries + place - 1 : NULL;
}

int64_t placement_latency_ps(const struct placement *placement, int32_t from, int32_t to)
{
    const struct rank_location *one = &placement->locations[from],
                               *other = &placement->locations[to];
    if (!one->group || one->group != other->group || one == other)
        return -1;
    const struct scale_up_group *group = placement_group(placement, from);
    return one->subgroup == other->subgroup ? group->switch_ps + 2 * group->cable_ps
                                            : 3 * group->switch_ps + 4 * group->cable_ps;
}
