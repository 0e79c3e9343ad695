/* A trace through the import, the analysis and the replay's nodes. */
#include "fuzz.h"

#include "analysis/analysis.h"
#include "comm/gpu/replay.h"
#include "ingest/kineto/import.h"
#include "run/schema.h"
#include "view/json/report.h"

static void use(const struct run *run)
{
    struct error err;
    each_table (table)
        if (table_check(&run->pivot, table, &err) < 0)
            abort();
    struct analysis analysis;
    analyse(&analysis, run);
    json_decref(report_json_for_page(&analysis));
    analysis_free(&analysis);
    struct gpu_replay replay;
    struct buffer nodes = {0};
    gpu_replay_open(&replay, &run->pivot);
    for (int32_t rank = 0; rank < replay.ranks; rank++)
        gpu_replay_write(&replay, rank, &nodes);
    gpu_replay_close(&replay);
    buffer_free(&nodes);
}

/* A NUL parts the files of two ranks. */
FUZZ(data, size)
{
    const uint8_t *middle = size ? memchr(data, 0, size) : NULL;
    size_t first_size = middle ? (size_t)(middle - data) : size;
    struct path paths[] = {
        scratch_file("rank0.json", data, first_size),
        scratch_file("rank1.json", middle ? middle + 1 : data, middle ? size - first_size - 1 : 0)};
    struct run run = {
        .manifest = {.name = "fuzz", .started = "", .thresholds = default_thresholds}};
    path_list passed_over = {0};
    struct error err;
    if (kineto_import(&run, (char *[]){paths[0].text, middle ? paths[1].text : NULL, NULL}, "0-63",
                      &passed_over, &err) == 0)
        use(&run);
    array_free(&passed_over);
    run_free(&run);
    return 0;
}
