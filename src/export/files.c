/* The formats that are a directory of files: the tables as CSV, and a trace as Chakra's. */
#include <inttypes.h>
#include <math.h>

#include "base/memory.h"
#include "base/output.h"
#include "base/text.h"
#include "base/unicode.h"
#include "comm/gpu/replay.h"
#include "comm/trace_set.h"
#include "comm/traced.h"
#include "export/export.h"
#include "format/csv.h"
#include "format/number.h"
#include "run/schema.h"

static void add_text(struct buffer *out, const char *text)
{
    struct buffer valid = {0};
    text_add_utf8(&valid, text ? text : "");
    csv_add_cell(out, buffer_text(&valid));
    buffer_free(&valid);
}

static void add_real(struct buffer *out, double value)
{
    buffer_add_text(out, isfinite(value) ? number_shortest(value).text : "");
}

struct csv_table {
    struct file_batch *batch;
    struct column columns[MAX_COLUMNS];
    size_t column_count;
    struct buffer unwritten;
};

static int write_group(const struct rows *group, void *context, struct error *err)
{
    struct csv_table *csv = context;
    struct buffer *out = &csv->unwritten;
    size_t count = csv->column_count;
    for (size_t at = 0; at < group->count * count; at++) {
        const struct column *column = &csv->columns[at % count];
        const void *cell =
            (const char *)group->items + at / count * group->item_size + column->offset;
        if (column->type == COLUMN_INT)
            buffer_printf(out, "%" PRId64, column_integer(column, group, at / count));
        else if (column->type == COLUMN_REAL)
            add_real(out, *(const double *)cell);
        else
            add_text(out, *(const char *const *)cell);
        buffer_add_byte(out, (at + 1) % count ? ',' : '\n');
    }
    return batch_write(csv->batch, out, err);
}

/* The table must have rows: its header is written with the first of them. */
static int write_table(struct file_batch *batch, const char *directory, const struct pivot *pivot,
                       const struct table_schema *table, struct error *err)
{
    if (batch_begin(batch, path_of("%s/%s.csv", directory, table->name).text, err) < 0)
        return -1;
    struct csv_table csv = {batch};
    csv.column_count = table_columns(table, csv.columns);
    for (size_t i = 0; i < csv.column_count; i++)
        buffer_printf(&csv.unwritten, "%s%c", csv.columns[i].name,
                      i + 1 < csv.column_count ? ',' : '\n');
    int result = table_visit(pivot, table, write_group, &csv, err);
    buffer_free(&csv.unwritten);
    return batch_end(batch, result, err);
}

static void add_hotspots(struct buffer *out, const struct analysis *analysis)
{
    buffer_add_text(
        out,
        "name,module,file,samples,seconds,share,inclusive_share,flops_per_second,flops_per_byte\n");
    array_each (hotspot, &analysis->hotspots) {
        const char *texts[] = {hotspot->function->name, hotspot->module, hotspot->function->file};
        const double reals[] = {hotspot->seconds.value, hotspot->share.value,
                                hotspot->calls.inclusive_share.value,
                                point_of(analysis, hotspot)->achieved.value,
                                point_of(analysis, hotspot)->intensity.value};
        for (size_t i = 0; i < COUNT_OF(texts); i++) {
            add_text(out, texts[i]);
            buffer_add_byte(out, ',');
        }
        buffer_printf(out, "%.0f", hotspot->samples);
        for (size_t i = 0; i < COUNT_OF(reals); i++) {
            buffer_add_byte(out, ',');
            add_real(out, reals[i]);
        }
        buffer_add_byte(out, '\n');
    }
}

int export_csv(const struct analysis *analysis, const char *directory, struct error *err)
{
    const struct pivot *pivot = &analysis->run->pivot;
    struct buffer text = {0};
    struct file_batch batch = {0};
    int result = directory_create(directory, err);
    add_hotspots(&text, analysis);
    if (result == 0 && analysis->hotspots.count)
        result = batch_add(&batch, path_join(directory, "hotspots.csv").text, &text, err);
    each_table (table)
        if (result == 0 && table_count(pivot, table))
            result = write_table(&batch, directory, pivot, table, err);
    buffer_free(&text);
    return batch_finish(&batch, result, err);
}

/* A replay needs every rank, and takes the time between two calls for a computation. */
static int need_replayable(const struct analysis *analysis, struct error *err)
{
    const struct region *region = &analysis->profile.region;
    if (region->rank_count < region->all_ranks)
        return error_set(err,
                         "a Chakra trace needs all ranks, and the selection has %s only; export it "
                         "as perfetto or csv",
                         region->text);
    array_each (phase, &analysis->phases)
        if (text_equal(phase->name, region->selection.phase) && phase->count > 1)
            return error_set(err,
                             "a Chakra trace is one stretch of time, and the phase '%s' repeats; "
                             "choose one repeat with --from and --to",
                             phase->name);
    return 0;
}

static int write_traces(const struct trace_set *traces, struct error *err)
{
    struct buffer trace = {0};
    struct file_batch batch = {0};
    int result = directory_create(path_parent(traces->prefix.text).text, err);
    for (int32_t rank = 0; rank < traces->ranks && result == 0; rank++) {
        trace_set_load(traces, rank, &trace, err);
        result =
            batch_add(&batch, path_of("%s.%d.et", traces->prefix.text, rank).text, &trace, err);
    }
    buffer_free(&trace);
    return batch_finish(&batch, result, err);
}

static int export_timeline(const struct run *run, struct trace_set traces, struct error *err)
{
    struct gpu_replay replay;
    gpu_replay_open(&replay, &run->pivot);
    replay.mode = REPLAY_FOR_EXPORT;
    traces.ranks = replay.ranks;
    traces.timeline = &replay;
    int result = replay.ranks ? write_traces(&traces, err)
                              : error_set(err, "no kernel or operator of '%s' is selected",
                                          run->directory.text);
    gpu_replay_close(&replay);
    return result;
}

int export_chakra(const struct analysis *analysis, const char *directory, struct error *err)
{
    const struct run *run = analysis->run;
    struct trace_set traces = {
        path_of("%s/%s", directory, path_plain_name(run->manifest.name).text),
        .ranks = (int32_t)run->pivot.ranks.count};
    if (pivot_replays_timeline(&analysis->profile.whole->pivot))
        return export_timeline(run, traces, err);
    if (traced_need_calls(run, err) < 0 || need_replayable(analysis, err) < 0)
        return -1;
    struct traced traced;
    traces.traced = &traced;
    int result =
        traced_open(&traced, run, DEFAULT_EAGER_BYTES, err) < 0 ? -1 : write_traces(&traces, err);
    traced_close(&traced);
    return result;
}
