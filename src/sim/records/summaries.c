/* The records that are written in one go: of placement at the start, of ranks and collectives at
 * the end. */
#include <inttypes.h>

#include "base/text.h"
#include "sim/records/writing.h"

static void write_mapping(struct records *records)
{
    const struct simulation *simulation = records->simulation;
    const struct placement *placement = &simulation->placement;
    bool has_groups = false;
    for (int32_t rank = 0; rank < placement->ranks; rank++)
        has_groups |= placement->locations[rank].group > 0;
    struct record_file file = record_file_open(
        records, "chakra-mapping", "csv",
        has_groups ? MAPPING_HEADING ",ScaleUpGroupId,ScaleUpSubgroupId" : MAPPING_HEADING);
    for (int32_t rank = 0; rank < placement->ranks; rank++) {
        uint32_t server = placement->locations[rank].server;
        const struct scale_up_group *group = placement_group(placement, rank);
        add_mapping_row(&file.text, rank, device_name(server).text, server,
                        shards_owner(simulation->shards, rank, placement->ranks));
        if (group)
            buffer_printf(&file.text, ",%" PRIu64 ",%u", group->key,
                          placement->locations[rank].subgroup);
        buffer_add_text(&file.text, has_groups && !group ? ",,\n" : "\n");
    }
    record_file_close(records, &file);
}

void write_placement(struct records *records)
{
    const struct simulation *simulation = records->simulation;
    const char *given = simulation->settings->card, *card = text_equal(given, "uet")   ? "UET"
                                                            : text_equal(given, "mrc") ? "MRC"
                                                                                       : "RoCE";
    struct record_file hosts =
                           record_file_open(records, "chakra-capable-hosts", "csv", HOSTS_HEADING),
                       apps = record_file_open(records, "chakra-apps", "csv", APPS_HEADING);
    for (uint32_t server = 0; server < simulation->topology.servers; server++)
        buffer_printf(&hosts.text, "%u,true,%s\n", server, card);
    each_rank (rank, &simulation->replay)
        buffer_printf(&apps.text, "ChakraApp-%" PRId64 ",%d\n", rank->row.id,
                      simulation->shards->index);
    record_file_close(records, &hosts);
    record_file_close(records, &apps);
    if (!simulation->shards->index)
        write_mapping(records);
}

/* The format spells the path with an underscore, although the directory has a hyphen. */
void write_completions(struct records *records)
{
    struct record_file file =
        record_file_open(records, "chakra-completion-stats", "csv", COMPLETIONS_HEADING);
    each_rank (rank, &records->simulation->replay)
        add_completion_row(
            &file.text, &rank->row, rank->acknowledged, rank->work_ps / PS_PER_NS,
            path_of("post_annotated/%s.%" PRId64 ".json", records_prefix(records), rank->row.id)
                .text);
    record_file_close(records, &file);
}

void write_collectives(struct records *records)
{
    struct simulation *simulation = records->simulation;
    collective_rows rows = simulation_collectives(simulation, &simulation->registry);
    struct record_file file =
        record_file_open(records, "chakra-comm-collective-stats", "csv", COLLECTIVES_HEADING);
    array_each (row, &rows) {
        add_collective_row(&file.text, row, records_ns(records, 0),
                           simulation->settings->starts_with_last);
        record_file_settle(records, &file);
    }
    record_file_close(records, &file);
    array_free(&rows);
}

void write_percentiles(struct records *records)
{
    struct record_file file = record_file_open(records, "chakra-comm-collective-percentiles-stats",
                                               "csv", PERCENTILES_HEADING);
    add_percentile_rows(&file.text, &records->simulation->run->pivot);
    record_file_close(records, &file);
}
