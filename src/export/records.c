/* The simulator's record files, of a traced run. What MPI sends within a collective is not seen, so
 * only plain messages are transfers here. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/output.h"
#include "comm/traced.h"
#include "export/export.h"
#include "format/csv.h"
#include "sim/records/rows.h"

#define BEACON_NS NS_PER_MS
#define MOST_BEACONS 100000

struct exporter {
    const struct pivot *pivot;
    const char *started;
    int64_t opened_ns, span_ns;
};

static int64_t since_opening(const struct exporter *exporter, int64_t ns)
{
    return ns > exporter->opened_ns ? ns - exporter->opened_ns : 0;
}

static void add_hosts(struct buffer *out, const struct exporter *exporter)
{
    array_each (rank, &exporter->pivot->ranks)
        buffer_printf(out, "%" PRId64 ",true,\n", rank->id);
}

static void add_mapping(struct buffer *out, const struct exporter *exporter)
{
    array_each (rank, &exporter->pivot->ranks) {
        add_mapping_row(out, (int32_t)rank->id, rank->host ? rank->host : "", (uint32_t)rank->id,
                        0);
        buffer_add_byte(out, '\n');
    }
}

static void add_apps(struct buffer *out, const struct exporter *exporter)
{
    array_each (rank, &exporter->pivot->ranks)
        buffer_printf(out, "ChakraApp-%" PRId64 ",0\n", rank->id);
}

static void add_transfers(struct buffer *out, const struct exporter *exporter)
{
    struct buffer stamp = {0};
    csv_add_cell(&stamp, exporter->started);
    array_each (row, &exporter->pivot->transfers)
        if (row->end_ns >= row->start_ns)
            add_transfer_row(out, &(struct flow_row){buffer_text(&stamp),
                                                     since_opening(exporter, row->start_ns),
                                                     since_opening(exporter, row->end_ns),
                                                     row->bytes, (int32_t)row->sender,
                                                     (int32_t)row->receiver, (int32_t)row->tag});
    buffer_free(&stamp);
}

static bool follows_a_call(const struct pivot *pivot, const struct traced_call_row *call)
{
    return call > pivot->traced_calls.items && call[-1].rank == call->rank;
}

static void add_completions(struct buffer *out, const struct exporter *exporter)
{
    const struct pivot *pivot = exporter->pivot;
    struct sim_rank_row *rows = memory_new(pivot->ranks.count, sizeof *rows);
    array_each (row, &pivot->transfers) {
        if (!row->end_ns || (size_t)row->sender >= pivot->ranks.count ||
            (size_t)row->receiver >= pivot->ranks.count)
            continue;
        rows[row->sender].sends++;
        rows[row->sender].sent_bytes += (double)row->bytes;
        rows[row->receiver].receives++;
        rows[row->receiver].received_bytes += (double)row->bytes;
    }
    array_each (call, &pivot->traced_calls) {
        rows[call->rank].end_ns = since_opening(exporter, call->start_ns);
        if (!follows_a_call(pivot, call))
            continue;
        rows[call->rank].computations++;
        if (call->start_ns > call[-1].end_ns)
            rows[call->rank].computing_ns += call->start_ns - call[-1].end_ns;
    }
    array_each (rank, &pivot->ranks) {
        rows[rank->id].id = rank->id;
        add_completion_row(out, &rows[rank->id], rows[rank->id].sends, rows[rank->id].computing_ns,
                           "");
    }
    free(rows);
}

static void add_progress(struct buffer *out, const struct exporter *exporter)
{
    const struct pivot *pivot = exporter->pivot;
    int64_t step_ns = BEACON_NS;
    while (exporter->span_ns / step_ns > MOST_BEACONS)
        step_ns *= 10;
    int64_t last = exporter->span_ns / step_ns;
    double(*added)[TALLY_COUNT] = memory_new((size_t)last + 1, sizeof *added);
    double totals[TALLY_COUNT] = {0}, done[TALLY_COUNT] = {0};
    array_each (row, &pivot->transfers) {
        int64_t bin = since_opening(exporter, row->end_ns) / step_ns;
        for (int i = 0; row->end_ns && i < TALLY_COMPUTATIONS; i++) {
            added[bin < last ? bin : last][i] += i == TALLY_BYTES ? (double)row->bytes : 1;
            totals[i] += i == TALLY_BYTES ? (double)row->bytes : 1;
        }
    }
    array_each (call, &pivot->traced_calls) {
        int64_t bin = since_opening(exporter, call->start_ns) / step_ns;
        added[bin < last ? bin : last][TALLY_COMPUTATIONS] += follows_a_call(pivot, call);
        totals[TALLY_COMPUTATIONS] += follows_a_call(pivot, call);
    }
    for (int64_t bin = 0; bin <= last; bin++) {
        for (int i = 0; i < TALLY_COUNT; i++)
            done[i] += added[bin][i];
        add_progress_row(out, (bin + 1) * step_ns, done, totals);
    }
    free(added);
}

static void add_collectives(struct buffer *out, const struct exporter *exporter)
{
    array_each (row, &exporter->pivot->collectives) {
        struct collective_row shifted = *row;
        shifted.start_ns = since_opening(exporter, row->start_ns);
        shifted.end_ns = since_opening(exporter, row->end_ns);
        add_collective_row(out, &shifted, 0, true);
    }
}

static void add_percentiles(struct buffer *out, const struct exporter *exporter)
{
    add_percentile_rows(out, exporter->pivot);
}

int export_records(const struct analysis *analysis, const char *directory, struct error *err)
{
    static const struct {
        const char *name, *heading;
        void (*add)(struct buffer *out, const struct exporter *exporter);
    } records[] = {
        {"capable-hosts", HOSTS_HEADING, add_hosts},
        {"mapping", MAPPING_HEADING, add_mapping},
        {"apps", APPS_HEADING, add_apps},
        {"perf", TRANSFERS_HEADING, add_transfers},
        {"completion-stats", COMPLETIONS_HEADING, add_completions},
        {"cdf", PROGRESS_HEADING, add_progress},
        {"comm-collective-stats", COLLECTIVES_HEADING, add_collectives},
        {"comm-collective-percentiles-stats", PERCENTILES_HEADING, add_percentiles},
    };
    const struct run *run = analysis->run;
    if (traced_need_calls(run, err) < 0)
        return -1;
    struct exporter exporter = {&run->pivot, .started = run->manifest.started};
    exporter.span_ns = traced_span(&run->pivot, &exporter.opened_ns);
    struct buffer text = {0};
    struct file_batch batch = {0};
    int result = directory_create(directory, err);
    for (size_t i = 0; i < COUNT_OF(records) && result == 0; i++) {
        buffer_truncate(&text, 0);
        buffer_printf(&text, "%s\n", records[i].heading);
        records[i].add(&text, &exporter);
        result = batch_add(&batch,
                           path_of("%s/%s-chakra-%s-0.csv", directory,
                                   path_plain_name(run->manifest.name).text, records[i].name)
                               .text,
                           &text, err);
    }
    buffer_free(&text);
    return batch_finish(&batch, result, err);
}
