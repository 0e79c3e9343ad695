/* The hotspots and each of the run's tables, as CSV files. */
#include <inttypes.h>
#include <math.h>

#include "base/memory.h"
#include "base/output.h"
#include "base/unicode.h"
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
