/* From the files to ranks that are ready to start. */
#include <inttypes.h>
#include <string.h>

#include "base/cursor.h"
#include "base/memory.h"
#include "base/ranges.h"
#include "base/text.h"
#include "sim/astra.h"
#include "sim/simulation.h"

struct loader {
    struct simulation *simulation;
    json_t *groups;
    double *slowdowns; /* of each rank; 0 for none */
    struct reading_rules rules;
    struct buffer trace, warnings;
    task_list order;
};

static int slow_down(double *slowdowns, size_t ranks, const char *list, struct error *err)
{
    struct path name;
    double factor;
    int result;
    while ((result = sim_next_slowdown(&list, &name, &factor, err)) > 0) {
        bool *chosen = memory_new(ranks, sizeof *chosen);
        result = ranges_parse(name.text, chosen, ranks, err);
        for (size_t rank = 0; rank < ranks; rank++)
            slowdowns[rank] = chosen[rank] ? factor : slowdowns[rank];
        free(chosen);
        if (result < 0)
            break;
    }
    return result < 0 ? error_wrap(err, "SlowRanks") : 0;
}

/* If the network has more servers than there are ranks, the ranks fill its first rows. */
static struct grid grid_of(const struct sim_settings *settings, int32_t ranks)
{
    struct grid grid = {0};
    array_each (dimension, &settings->dimensions) {
        int32_t extent = dimension->extent < ranks ? (int32_t)dimension->extent : ranks;
        if (ranks % extent)
            return (struct grid){0};
        grid.extents[grid.count++] = extent;
        ranks /= extent;
    }
    return grid;
}

static int open_surroundings(struct loader *loader, struct error *err)
{
    struct simulation *simulation = loader->simulation;
    const struct sim_settings *settings = simulation->settings;
    int32_t ranks = simulation->traces.ranks;
    if (settings->files && settings->files != ranks)
        return error_set(err,
                         "NumOfChakraFiles is %" PRId64
                         ", but '%s' has %d traces; drop the setting, or find the others",
                         settings->files, simulation->traces.prefix.text, ranks);
    if (settings->has_roofline && !(settings->peak_tflops > 0 && settings->memory_rate > 0))
        return error_set(err, "the roofline needs PeakTflops and MemoryBandwidth (peak-perf and "
                              "local-mem-bw in a system file)");
    if (simulation->groups_path &&
        !(loader->groups = astra_load_object(simulation->groups_path, err)))
        return -1;
    loader->slowdowns = memory_new((size_t)ranks, sizeof *loader->slowdowns);
    if (slow_down(loader->slowdowns, (size_t)ranks, settings->slow_ranks, err) < 0 ||
        placement_open(&simulation->placement, ranks,
                       settings->uses_mapping ? simulation->mapping_path : NULL, settings, err) < 0)
        return -1;
    simulation->registry.grid = grid_of(settings, ranks);
    planner_init(&simulation->planner, settings, &simulation->placement, &simulation->topology,
                 &simulation->registry.grid);
    return topology_open(&simulation->topology, settings, &simulation->placement, err);
}

static void keep_warning(void *context, enum degradation_kind doubt, const char *text)
{
    struct loader *loader = context;
    buffer_add_varint(&loader->warnings, (uint64_t)loader->rules.rank);
    buffer_add_varint(&loader->warnings, doubt);
    buffer_add(&loader->warnings, text, strlen(text) + 1);
}

static int load_rank(struct loader *loader, struct rank *rank, struct error *err)
{
    struct simulation *simulation = loader->simulation;
    const struct sim_settings *settings = simulation->settings;
    struct workload *workload = &rank->workload;
    int32_t id = loader->rules.rank = (int32_t)rank->row.id;
    loader->rules.slowdown = loader->slowdowns[id] > 0 ? loader->slowdowns[id] : 1;
    rank->row.server = simulation->placement.locations[id].server;
    if (trace_set_load(&simulation->traces, id, &loader->trace, err) < 0)
        return -1;
    if (workload_read(workload, &loader->trace, &loader->rules, err) < 0 ||
        registry_resolve_groups(&simulation->registry, workload, loader->groups, &loader->rules,
                                err) < 0 ||
        workload_link(workload, settings->serializes, &loader->order, &loader->rules, err) < 0 ||
        registry_match_collectives(&simulation->registry, workload, &loader->order, id, err) < 0)
        return error_wrap(err, "%s", trace_set_path(&simulation->traces, id).text);
    if (!settings->profiles)
        workload_forget_listings(workload);
    /* Measured durations already include the slowdown from overlapping. */
    if (text_equal(settings->family, "collected") ||
        (workload->is_measured && text_equal(settings->family, "auto") && !settings->has_roofline))
        array_each (task, &workload->tasks)
            task->kind = task->kind == TASK_DEVICE ? TASK_HOST : task->kind;
    return 0;
}

static int load_ranks(struct loader *loader, struct error *err)
{
    struct simulation *simulation = loader->simulation;
    const struct sim_settings *settings = simulation->settings;
    const struct shards *shards = simulation->shards;
    int32_t ranks = simulation->traces.ranks,
            first = shards_first_rank(shards, shards->index, ranks);
    loader->rules = (struct reading_rules){
        .ranks = ranks,
        .scale = sim_scale(settings),
        .flop_rate =
            settings->has_roofline && !settings->replays_only ? settings->peak_tflops * 1e12 : 0,
        .memory_rate = settings->memory_rate,
        .replays_only = settings->replays_only,
        .strings = &simulation->strings,
        .warn = keep_warning,
        .context = loader};
    replay_init(&simulation->replay, &simulation->planner, &simulation->registry, first,
                shards_first_rank(shards, shards->index + 1, ranks) - first);
    each_rank (rank, &simulation->replay) {
        if (simulation->show_progress)
            simulation->show_progress((double)(rank->row.id - first) /
                                          simulation->replay.rank_count,
                                      "reading the traces");
        if (load_rank(loader, rank, err) < 0)
            return -1;
    }
    return 0;
}

struct warning {
    const char *key; /* pooled */
    struct ranges ranks;
    enum degradation_kind doubt;
};

/* A warning that many ranks share is reported once. */
static int tell_warnings(struct simulation *simulation, struct buffer *packed, struct error *err)
{
    struct map warnings = MAP_OF(struct warning);
    int64_t told = 0;
    shards_gather(simulation->shards, packed);
    for (struct cursor rest = cursor_over(packed->data, packed->size); rest.left;) {
        int64_t rank = (int64_t)cursor_varint(&rest);
        enum degradation_kind doubt = (enum degradation_kind)cursor_varint(&rest);
        const char *text = pool_add(&simulation->strings, cursor_string(&rest));
        struct warning *warning = map_add(&warnings, &text, NULL);
        ranges_add(&warning->ranks, rank);
        warning->doubt = doubt;
    }
    map_each (struct warning, warning, &warnings) {
        const char *text = pool_printf(&simulation->strings, "%s: %s",
                                       ranges_phrase(&warning->ranks, "rank"), warning->key);
        if (told++ < simulation->settings->most_warnings)
            simulation_note(simulation, NOTE_WARNING, "%s", text);
        if (warning->doubt != NO_DOUBT)
            run_degrade(simulation->run, warning->doubt, "%s", text);
        ranges_free(&warning->ranks);
    }
    map_free(&warnings);
    return told && simulation->settings->most_warnings && simulation->settings->aborts_on_warning
               ? error_set(err, "the traces have warnings, and AbortOnChakraWarning is set")
               : 0;
}

/* In the first shard, `all` becomes the registry of the whole run. */
static int check_collectives(struct simulation *simulation, struct registry *all, struct error *err)
{
    struct buffer packed = {0};
    int result = 0;
    registry_pack(&simulation->registry, &packed);
    shards_gather(simulation->shards, &packed);
    for (struct cursor rest = cursor_over(packed.data, packed.size);
         !simulation->shards->index && rest.left && result == 0;)
        result = registry_merge(all, &rest, err);
    result = result < 0 ? -1 : registry_check(all, err);
    map_each (struct operation, operation, &all->operations)
        if (result == 0)
            result = plan_check(&simulation->planner, registry_group(all, operation->group),
                                operation, err);
    buffer_free(&packed);
    return result < 0 ? error_wrap(err, "%s", simulation->traces.prefix.text) : 0;
}

/* Tells all shards which all-to-alls are uneven: a shard's own members may all have one size. */
static void spread_unevenness(struct simulation *simulation, const struct registry *all)
{
    struct buffer packed = {0};
    map_each (struct operation, operation, &all->operations)
        if (operation->is_uneven)
            buffer_add(&packed, operation, sizeof *operation);
    shards_spread(simulation->shards, &packed);
    for (size_t at = 0; at < packed.size; at += sizeof(struct operation)) {
        struct operation whole;
        memcpy(&whole, packed.data + at, sizeof whole);
        struct operation *own = map_find(&simulation->registry.operations, &whole.key);
        if (own) {
            own->is_uneven = true;
            own->bytes = whole.bytes;
        }
    }
    buffer_free(&packed);
}

int simulation_prepare(struct simulation *simulation, struct error *err)
{
    const struct shards *shards = simulation->shards;
    struct loader loader = {simulation};
    struct registry all;
    registry_init(&all, &simulation->strings);
    registry_init(&simulation->registry, &simulation->strings);
    array_each (notice, &simulation->settings->notices)
        simulation_note(simulation, NOTE_NOTICE, "%s", *notice);
    bool failed =
        shards_agree(shards, open_surroundings(&loader, err) < 0 ? -1 : load_ranks(&loader, err),
                     err) < 0 ||
        shards_agree(shards, tell_warnings(simulation, &loader.warnings, err), err) < 0 ||
        shards_agree(shards, check_collectives(simulation, &all, err), err) < 0;
    if (!failed) {
        spread_unevenness(simulation, &all);
        doubt_input(simulation, &all, loader.groups);
        doubt_islands(simulation, &all);
        failed = forecast(simulation, err) < 0;
    }
    registry_free(&all);
    json_decref(loader.groups);
    free(loader.slowdowns);
    buffer_free(&loader.trace);
    buffer_free(&loader.warnings);
    array_free(&loader.order);
    return failed ? -1 : 0;
}
