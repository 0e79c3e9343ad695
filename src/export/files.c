/* The formats that are a directory of files: the tables as CSV, and a trace as Chakra's. */
#include <inttypes.h>
#include <math.h>

#include "base/memory.h"
#include "base/output.h"
#include "base/text.h"
#include "base/unicode.h"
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

static void add_table(struct buffer *out, const struct pivot *pivot,
                      const struct table_schema *table)
{
    struct column columns[MAX_COLUMNS];
    size_t count = table_columns(table, columns);
    struct rows rows = table_rows(pivot, table);
    for (size_t i = 0; i < count; i++)
        buffer_printf(out, "%s%c", columns[i].name, i + 1 < count ? ',' : '\n');
    for (size_t at = 0; at < rows.count * count; at++) {
        const struct column *column = &columns[at % count];
        const void *cell = (const char *)rows.items + at / count * rows.item_size + column->offset;
        if (column->type == COLUMN_INT)
            buffer_printf(out, "%" PRId64, column_integer(column, &rows, at / count));
        else if (column->type == COLUMN_REAL)
            add_real(out, *(const double *)cell);
        else
            add_text(out, *(const char *const *)cell);
        buffer_add_byte(out, (at + 1) % count ? ',' : '\n');
    }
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
    each_table (table) {
        buffer_truncate(&text, 0);
        add_table(&text, pivot, table);
        if (result == 0 && table_rows(pivot, table).count)
            result =
                batch_add(&batch, path_of("%s/%s.csv", directory, table->name).text, &text, err);
    }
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

int export_chakra(const struct analysis *analysis, const char *directory, struct error *err)
{
    const struct run *run = analysis->run;
    if (traced_need_calls(run, err) < 0 || need_replayable(analysis, err) < 0)
        return -1;
    struct traced traced;
    struct buffer trace = {0};
    struct file_batch batch = {0};
    int result = traced_open(&traced, run, DEFAULT_EAGER_BYTES, err) < 0
                     ? -1
                     : directory_create(directory, err);
    for (size_t rank = 0; rank < run->pivot.ranks.count && result == 0; rank++) {
        traced_write(&traced, (int32_t)rank, &trace);
        result = batch_add(
            &batch,
            path_of("%s/%s.%zu.et", directory, path_plain_name(run->manifest.name).text, rank).text,
            &trace, err);
    }
    buffer_free(&trace);
    traced_close(&traced);
    return batch_finish(&batch, result, err);
}
