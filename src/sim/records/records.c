/* Opens and finishes the records, and writes those of transfers and progress as the run goes. */
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "sim/records/writing.h"

#define STAMP_US 1000

static void write_transfer(struct records *records, const struct exchange *send)
{
    const struct replay *replay = &records->simulation->replay;
    const struct envelope *envelope = &send->envelope;
    struct flow_row row = {records->stamp.text,
                           records_ns(records, send->start_ps),
                           records_ns(records, replay->now_ps),
                           send->bytes,
                           envelope->from,
                           envelope->to,
                           envelope->tag};
    if (envelope->purpose != PURPOSE_PLAIN) {
        const struct operation *operation = send->operation;
        row.collective = collective_names[operation->type];
        row.hash = (int64_t)operation->key;
        row.collective_bytes = rank_task(send->rank, send->task)->bytes;
        row.members = registry_group(replay->registry, operation->group)->size;
        row.is_synchronization = envelope->purpose == PURPOSE_SYNCHRONIZATION;
    }
    add_transfer_row(&records->transfers.text, &row);
    record_file_settle(records, &records->transfers);
}

static void observe(void *observer, const struct exchange *exchange)
{
    struct records *records = observer;
    if (exchange->is_send)
        write_transfer(records, exchange);
    if (exchange->envelope.purpose == PURPOSE_COLLECTIVE)
        keep_expanded(records, exchange, records->simulation->replay.now_ps);
}

static void write_progress(struct records *records, int64_t time_ps)
{
    const struct simulation *simulation = records->simulation;
    add_progress_row(&records->progress.text, records_ns(records, time_ps), simulation->replay.done,
                     simulation->totals);
    record_file_settle(records, &records->progress);
}

void records_catch_up(struct records *records, int64_t time_ps)
{
    int64_t wall_us = records->simulation->replay.wall_us = (now_ns() - records->opened_ns) / 1000;
    if (wall_us - records->stamped_us >= STAMP_US) {
        records->stamp = timestamp_iso(seconds_of(clock_ns(CLOCK_REALTIME)));
        records->stamped_us = wall_us;
    }
    while (ticker_ticks(records, &records->beacon, time_ps))
        write_progress(records, records->beacon.last_ps);
    while (ticker_ticks(records, &records->profiler, time_ps))
        write_profiles(records, records->profiler.last_ps);
}

struct records *records_open(struct simulation *simulation, const char *directory, const char *name)
{
    const struct sim_settings *settings = simulation->settings;
    struct replay *replay = &simulation->replay;
    struct records *records = memory_new(1, sizeof *records);
    *records = (struct records){
        simulation,
        path_of("%s", directory),
        path_plain_name(name),
        .opened_ns = now_ns(),
        .stamped_us = -STAMP_US,
        .beacon = {"BeaconReportInterval", settings->beacon_ps},
        .profiler = {"ProfilingInterval", settings->profiles ? settings->profile_ps : 0},
        .ranks = memory_new((size_t)replay->rank_count + 1, sizeof *records->ranks),
        .scratch = -1};
    directory_create(path_join(directory, "post-annotated").text, &records->failure);
    records->transfers = record_file_open(records, "chakra-perf", "csv", TRANSFERS_HEADING);
    records->progress = record_file_open(records, "chakra-cdf", "csv", PROGRESS_HEADING);
    for (int32_t i = 0; settings->profiles && i < replay->rank_count; i++)
        records->ranks[i].profile =
            record_file_open(records, path_of("chakra-profiling-%d", replay->first_rank + i).text,
                             "txt", "CHAKRA PROFILING");
    open_devices(records);
    write_placement(records);
    replay->observe = observe;
    replay->observer = records;
    records_catch_up(records, 0);
    return records;
}

static void close_record_files(struct records *records)
{
    record_file_close(records, &records->transfers);
    record_file_close(records, &records->progress);
    record_file_close(records, &records->devices);
    for (int32_t i = 0; i < records->simulation->replay.rank_count; i++)
        record_file_close(records, &records->ranks[i].profile);
}

void records_finish(struct records *records)
{
    struct simulation *simulation = records->simulation;
    struct replay *replay = &simulation->replay;
    if (!simulation->shards->index) {
        int64_t last_ps = replay->now_ps + records->device_ticker.interval_ps - 1;
        if (!text_equal(simulation->outcome, SIMULATION_STOPPED))
            records_sample_devices(records, last_ps);
        write_percentiles(records);
    }
    close_record_files(records);
    write_completions(records);
    write_collectives(records);
    each_rank (rank, replay) {
        if (simulation->show_progress)
            simulation->show_progress((double)(rank - replay->ranks) / replay->rank_count,
                                      "annotating the traces");
        if (!records_have_failed(records))
            write_annotated(records, rank);
    }
}

bool records_have_failed(const struct records *records)
{
    return records && records->failure.text[0];
}

int records_result(const struct records *records, struct error *err)
{
    return records_have_failed(records) ? error_set(err, "%s", records->failure.text) : 0;
}

void records_free(struct records *records)
{
    if (!records)
        return;
    close_record_files(records);
    for (int32_t i = 0; i < records->simulation->replay.rank_count; i++) {
        array_free(&records->ranks[i].expanded);
        array_free(&records->ranks[i].spilled);
    }
    if (records->scratch >= 0)
        close(records->scratch);
    free(records->ranks);
    map_free(&records->ports);
    free(records);
}
