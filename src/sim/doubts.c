/* What in the input has no effect, and what makes the result doubtful. */
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "sim/simulation.h"

static void tell_idle_settings(struct simulation *simulation)
{
    const struct sim_settings *settings = simulation->settings;
    const struct fat_tree *tree = &simulation->topology.tree;
    bool has_groups = simulation->placement.groups.count;
    const struct {
        const char *keys, *needs;
        bool has_that;
    } rules[] = {
        {"ScalingFactor", "Scaling=true", settings->scales},
        {"TorusShape", "a torus", text_equal(settings->topology, "torus")},
        {"Tiers ServersPerRack Oversubscription RoutingSeed NicType", "a fat tree",
         tree->rack_servers},
        {"RoutingSeed", "NicType=roce", !tree->spreads},
        {"RacksPerPod CoreOversubscription", "a fat tree with Tiers=3", tree->pod_racks},
        {"ScaleUpBandwidth SwitchReduction", "--gpus-per-node, or a mapping with groups",
         has_groups},
        {"ScaleUpLatency", "--gpus-per-node", settings->gpus_per_node},
        {"GpusPerNode ScaleUpLatency", "dropping the groups of the mapping file",
         !simulation->placement.has_own_groups},
        {"CollectiveOptimization DatasetSplits ActiveChunksPerDimension",
         "a network file of several dimensions", settings->dimensions.count > 1},
    };
    for (const struct sim_key *key = sim_keys; key->name; key++)
        for (size_t i = 0; i < COUNT_OF(rules); i++)
            if (!rules[i].has_that && settings->given[key - sim_keys].origin &&
                text_matches_any(key->name, rules[i].keys))
                simulation_note(simulation, NOTE_NOTICE, "%s has no effect without %s", key->name,
                                rules[i].needs);
}

static void tell_narrow_node(struct simulation *simulation)
{
    const struct placement *placement = &simulation->placement;
    uint32_t least = placement->node_size;
    map_each (struct scale_up_group, group, &placement->groups)
        least = group->size && group->size < least ? group->size : least;
    if (least < placement->node_size && placement->groups.count > 1)
        simulation_note(simulation, NOTE_NOTICE,
                        "a node has ranks on only %u of %u GPUs, so NCCL uses that many cards of "
                        "every node in the collectives that it joins",
                        least, placement->node_size);
}

static void doubt_ranks(struct simulation *simulation)
{
    uint32_t servers = simulation->topology.servers, taken = simulation->placement.servers;
    if (!simulation->settings->dimensions.count || servers == taken)
        return;
    struct path text = path_of(
        "the network file has %u servers, of which the ranks take the first %u", servers, taken);
    if (simulation->mapping_path)
        simulation_note(simulation, NOTE_NOTICE, "%s", text.text);
    else
        simulation_doubt(simulation, DEGRADED_RANKS_MISSING, "%s", text.text);
}

static void doubt_collectives(struct simulation *simulation, const struct registry *all)
{
    size_t lonely = 0, guessed = 0;
    const char *lonely_group = NULL;
    unsigned present = 0;
    map_each (struct operation, operation, &all->operations) {
        const struct group *group = registry_group(all, operation->group);
        lonely += group->size == 1;
        lonely_group = !lonely_group && group->size == 1 ? group->key : lonely_group;
        guessed += operation->is_uneven && operation->lacks_sizes;
        present |= 1U << operation->type;
    }
    /* A program may well ask its MPI for a collective of one. */
    if (lonely && !trace_set_is_run(&simulation->traces))
        simulation_doubt(
            simulation,
            simulation->traces.ranks == 1 ? DEGRADED_RANKS_MISSING : DEGRADED_GROUPS_SILENT,
            "%zu collectives take no time, as their group, such as `%.80s`, has only one rank%s",
            lonely, lonely_group, simulation->traces.ranks == 1 ? " with a trace" : "");
    if (guessed)
        simulation_doubt(simulation, DEGRADED_NOT_MODELLED,
                         "in %zu all-to-alls the members' sizes differ, and without comm_sizes "
                         "each is taken to send all others the same",
                         guessed);
    array_each (item, &simulation->settings->unmodelled)
        if (!item->collectives || item->collectives & present)
            simulation_doubt(simulation, DEGRADED_NOT_MODELLED, "%s", item->text);
}

static void doubt_unused_groups(struct simulation *simulation, const struct registry *all,
                                const json_t *groups)
{
    size_t unused = 0;
    const char *name, *first = NULL;
    json_t *members;
    json_object_foreach ((json_t *)groups, name, members) {
        const char *key = pool_add(&simulation->strings, name);
        if (json_array_size(members) > 1 && !map_find(&all->groups, &key) && !unused++)
            first = name;
    }
    if (unused && !simulation->settings->replays_only)
        simulation_doubt(simulation, DEGRADED_GROUPS_SILENT,
                         "%zu groups of the comm-group file, such as `%.80s`, never communicate: "
                         "no collective has them as its pg_name",
                         unused, first);
}

void doubt_input(struct simulation *simulation, const struct registry *all, const json_t *groups)
{
    tell_idle_settings(simulation);
    tell_narrow_node(simulation);
    doubt_ranks(simulation);
    doubt_collectives(simulation, all);
    doubt_unused_groups(simulation, all, groups);
}

/* An island is a set of ranks that communicate only among themselves. `parents` is a union-find
 * forest of them, whose roots are their lowest ranks. */
static int32_t island_of(int32_t *parents, int32_t rank)
{
    while (parents[rank] != rank)
        rank = parents[rank] = parents[parents[rank]];
    return rank;
}

static void unite(int32_t *parents, int32_t one, int32_t other)
{
    one = island_of(parents, one);
    other = island_of(parents, other);
    parents[one > other ? one : other] = one < other ? one : other;
}

/* Joins the islands of ranks that send to each other. The first shard gets the joins of all. */
static void unite_by_sends(const struct simulation *simulation, int32_t *parents)
{
    size_t ranks = (size_t)simulation->traces.ranks;
    struct buffer packed = {0};
    each_rank (rank, &simulation->replay)
        array_each (task, &rank->workload.tasks)
            if (task->kind == TASK_SEND)
                unite(parents, (int32_t)rank->row.id, task->peer);
    buffer_add(&packed, parents, ranks * sizeof *parents);
    shards_gather(simulation->shards, &packed);
    for (size_t i = ranks; i < packed.size / sizeof *parents; i++) {
        int32_t other;
        memcpy(&other, packed.data + i * sizeof other, sizeof other);
        unite(parents, (int32_t)(i % ranks), other);
    }
    buffer_free(&packed);
}

void doubt_islands(struct simulation *simulation, const struct registry *all)
{
    int32_t ranks = simulation->traces.ranks, islands = 0, stranger = 0,
            *parents = memory_new((size_t)ranks, sizeof *parents);
    for (int32_t rank = 0; rank < ranks; rank++)
        parents[rank] = rank;
    unite_by_sends(simulation, parents);
    map_each (struct group, group, &all->groups)
        for (int32_t member = 1; group->participants.count && member < group->size; member++)
            unite(parents, group_rank(group, 0), group_rank(group, member));
    for (int32_t rank = ranks; rank-- > 1;)
        if (parents[rank] == rank) {
            islands++;
            stranger = rank;
        }
    if (islands && !simulation->settings->replays_only && !trace_set_is_run(&simulation->traces))
        simulation_doubt(simulation, DEGRADED_GROUPS_SILENT,
                         "the ranks fall into %d groups that never communicate with each other, "
                         "such as those of rank 0 and of rank %d",
                         islands + 1, stranger);
    free(parents);
}
