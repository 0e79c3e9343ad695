/* Reads one metric's columns from an export that has been opened. */
#include "base/memory.h"
#include "base/text.h"
#include "format/number.h"
#include "telemetry/csv/export.h"

/* A block of this size is transposed at a time, which fits in the cache. */
enum {
    BLOCK_ROWS = 248,
    BLOCK_COLUMNS = 256,
};

/* Some rows of one group, as far as their columns have been read. */
struct block {
    const struct export_row *rows;
    size_t row_count;
    struct csv_cursor cursors[BLOCK_ROWS];
    struct block_column {
        size_t count;
        double times[BLOCK_ROWS], values[BLOCK_ROWS];
    } columns[BLOCK_COLUMNS];
};

static int refuse_number(const struct csv_export *export, const struct series *series,
                         struct csv_cell cell, enum number_reading reading, struct error *err)
{
    if (reading == NUMBER_ROUNDED)
        error_set(err,
                  "a spreadsheet has rounded %s to '%.*s', too coarse to take differences of; use "
                  "the original "
                  "file, or format the cells as plain numbers before saving",
                  series->metric, shown_size(cell), cell.text);
    else
        error_set(
            err,
            "'%.*s', under %s, is not a number with a decimal %s; correct it or empty the cell",
            shown_size(cell), cell.text, series->metric,
            export->decimal_mark == '.' ? "point" : "comma");
    return csv_export_blame(export, cell.text, err);
}

/* Sets `cell` only on the slow path: for anything but a plain number followed by a separator. */
static enum number_reading read_number(struct csv_cursor *cursor, char mark, struct csv_cell *cell,
                                       double *value)
{
    const char *after =
        mark == cursor->separator ? NULL : number_scan(cursor->at, cursor->end, mark, value);
    if (after && after < cursor->end && *after == cursor->separator) {
        cursor->at = after + 1;
        return NUMBER_READ;
    }
    *cell = csv_next(cursor);
    enum number_reading reading =
        cell->size ? number_parse(cell->text, cell->size, mark, value) : NUMBER_ABSENT;
    /* DCGM's codes for a missing value are still known when a spreadsheet has rounded them. */
    if (reading == NUMBER_ROUNDED && (*value == 9.22337e18 || *value == 1.40737e14)) {
        *value = 0x1p63;
        return NUMBER_READ;
    }
    return reading;
}

static int read_columns(const struct csv_export *export, struct block *block,
                        const struct series *const *series, size_t count, struct sample_sink sink,
                        struct error *err)
{
    for (size_t row = 0; row < block->row_count; row++) {
        struct csv_cursor *cursor = &block->cursors[row];
        for (size_t i = 0; i < count && !cursor->row_ended; i++) {
            struct block_column *column = &block->columns[i];
            struct csv_cell cell = {0};
            enum number_reading reading =
                read_number(cursor, export->decimal_mark, &cell, &column->values[column->count]);
            if (reading == NUMBER_READ)
                column->times[column->count++] = block->rows[row].time;
            else if (reading != NUMBER_ABSENT)
                return refuse_number(export, series[i], cell, reading, err);
        }
    }
    for (size_t i = 0; i < count; i++) {
        struct block_column *column = &block->columns[i];
        if (column->count)
            sink.take(&(struct samples){series[i], column->times, column->values, column->count},
                      sink.context);
        column->count = 0;
    }
    return 0;
}

static int read_group(const struct csv_export *export, struct block *block,
                      const struct column_group *group, struct sample_sink sink, struct error *err)
{
    for (size_t i = 0; i < block->row_count; i++) {
        uint32_t offset =
            export->offsets.items[block->rows[i].offsets + (size_t)(group - export->groups.items)];
        block->cursors[i] = csv_export_cursor(export, block->rows[i].start + offset);
        block->cursors[i].row_ended = !offset;
    }
    for (size_t done = 0; done < group->count; done += BLOCK_COLUMNS)
        if (read_columns(export, block, export->columns.items + group->first + done,
                         group->count - done < BLOCK_COLUMNS ? group->count - done : BLOCK_COLUMNS,
                         sink, err) < 0)
            return -1;
    return 0;
}

static bool has_metric(const struct csv_export *export, const char *metric)
{
    array_each (group, &export->groups)
        if (text_equal(group->metric, metric))
            return true;
    return false;
}

int csv_export_fetch(const struct csv_export *export, const struct series_query *query,
                     struct sample_sink sink, struct error *err)
{
    if (!export->rows.count || !has_metric(export, query->metric))
        return 0;
    const struct export_row *row = export->rows.items, *end = row + export->rows.count;
    while (row < end && row->time < query->from)
        row++;
    while (end > row && end[-1].time > query->to)
        end--;
    struct block *block = memory_new(1, sizeof *block);
    int result = 0;
    for (; row < end && result == 0; row += block->row_count) {
        block->rows = row;
        block->row_count = end - row < BLOCK_ROWS ? (size_t)(end - row) : BLOCK_ROWS;
        array_each (group, &export->groups)
            if (result == 0 && text_equal(group->metric, query->metric))
                result = read_group(export, block, group, sink, err);
        saved_text_shed(&export->text);
    }
    free(block);
    return result;
}
