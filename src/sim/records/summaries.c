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
        has_groups |= placement->seats[rank].group > 0;
    struct sheet sheet = sheet_open(records, "chakra-mapping", "csv",
                                    has_groups ? MAPPING_HEADING ",ScaleUpGroupId,ScaleUpSubgroupId"
                                               : MAPPING_HEADING);
    for (int32_t rank = 0; rank < placement->ranks; rank++) {
        uint32_t server = placement->seats[rank].server;
        const struct scale_up_group *group = placement_group(placement, rank);
        add_mapping_row(&sheet.text, rank, device_name(server).text, server,
                        shards_owner(simulation->shards, rank, placement->ranks));
        if (group)
            buffer_printf(&sheet.text, ",%" PRIu64 ",%u", group->key,
                          placement->seats[rank].subgroup);
        buffer_add_text(&sheet.text, has_groups && !group ? ",,\n" : "\n");
    }
    sheet_close(records, &sheet);
}

void write_placement(struct records *records)
{
    const struct simulation *simulation = records->simulation;
    const char *given = simulation->settings->card, *card = text_equal(given, "uet")   ? "UET"
                                                            : text_equal(given, "mrc") ? "MRC"
                                                                                       : "RoCE";
    struct sheet hosts = sheet_open(records, "chakra-capable-hosts", "csv", HOSTS_HEADING),
                 apps = sheet_open(records, "chakra-apps", "csv", APPS_HEADING);
    for (uint32_t server = 0; server < simulation->topology.servers; server++)
        buffer_printf(&hosts.text, "%u,true,%s\n", server, card);
    each_rank (rank, &simulation->replay)
        buffer_printf(&apps.text, "ChakraApp-%" PRId64 ",%d\n", rank->row.id,
                      simulation->shards->index);
    sheet_close(records, &hosts);
    sheet_close(records, &apps);
    if (!simulation->shards->index)
        write_mapping(records);
}

void write_completions(struct records *records)
{
    struct sheet sheet = sheet_open(records, "chakra-completion-stats", "csv", COMPLETIONS_HEADING);
    each_rank (rank, &records->simulation->replay)
        add_completion_row(
            &sheet.text, &rank->row, rank->acknowledged, rank->work_ps / PS_PER_NS,
            path_of("post_annotated/%s.%" PRId64 ".json", records_prefix(records), rank->row.id)
                .text);
    sheet_close(records, &sheet);
}

void write_collectives(struct records *records)
{
    struct simulation *simulation = records->simulation;
    collective_rows rows = simulation_collectives(simulation, &simulation->roster);
    struct sheet sheet =
        sheet_open(records, "chakra-comm-collective-stats", "csv", COLLECTIVES_HEADING);
    array_each (row, &rows) {
        add_collective_row(&sheet.text, row, records_ns(records, 0),
                           simulation->settings->starts_with_last);
        sheet_settle(records, &sheet);
    }
    sheet_close(records, &sheet);
    array_free(&rows);
}

void write_percentiles(struct records *records)
{
    struct sheet sheet =
        sheet_open(records, "chakra-comm-collective-percentiles-stats", "csv", PERCENTILES_HEADING);
    add_percentile_rows(&sheet.text, &records->simulation->run->pivot);
    sheet_close(records, &sheet);
}
