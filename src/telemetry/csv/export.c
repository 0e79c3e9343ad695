#include "telemetry/csv/export.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "format/number.h"

#define SHEDDING_BYTES (8 * (ptrdiff_t)MIB)
#define MOST_SPARE_OFFSETS (16 * MIB)
enum {
    SHOWN_BYTES = 40,
    /* A fetch transposes a block of this size at a time, which fits in the cache. */
    BLOCK_ROWS = 248,
    BLOCK_COLUMNS = 256,
};

static int shown_size(struct csv_cell cell)
{
    return cell.size < SHOWN_BYTES ? (int)cell.size : SHOWN_BYTES;
}

static struct csv_cursor cursor_at(const struct csv_export *export, const char *at)
{
    return (struct csv_cursor){at, export->text.end, export->separator};
}

static bool rest_is_empty(struct csv_cursor *cursor)
{
    bool empty = true;
    while (!cursor->row_ended)
        empty &= !csv_next(cursor).size;
    return empty;
}

static int index_row(struct csv_export *export, struct csv_cursor *cursor, const char *start,
                     struct error *err)
{
    *array_push(&export->rows) =
        (struct export_row){.start = start, .offsets = export->offsets.count};
    size_t cells = 0;
    array_each (group, &export->groups) {
        *array_push(&export->offsets) = cursor->row_ended ? 0 : (uint32_t)(cursor->at - start);
        cells += csv_skip(cursor, group->count);
    }
    if (!rest_is_empty(cursor) || cursor->at - start > UINT32_MAX)
        return error_set(err,
                         "it has more values than the header has columns; numbers with decimal "
                         "commas need quotes, or semicolons between them");
    if (cells < export->columns.count && cursor->at[-1] != '\n')
        return error_set(
            err,
            "the file is cut short, after %zu of this row's %zu values; export or copy it again",
            cells, export->columns.count);
    /* A whole row has more bytes than offsets; a short one must not claim gigabytes. */
    if (export->offsets.count > (size_t)(cursor->at - export->text.start) + MOST_SPARE_OFFSETS)
        return error_set(err, "its rows have far fewer values than the header has columns");
    return 0;
}

/* Passes over comments and empty rows. */
static int take_line(struct csv_export *export, struct csv_cursor *cursor, struct error *err)
{
    const char *start = cursor->at;
    struct csv_cell first = csv_next(cursor);
    int result = 0;
    if (first.size && *first.text != '#')
        result = index_row(export, cursor, start, err);
    else if (!rest_is_empty(cursor) && !first.size)
        result = error_set(err, "it has values but no time");
    export->has_quotes |= memchr(start, '"', (size_t)(cursor->at - start)) != NULL;
    if (cursor->in_quotes)
        result = error_set(
            err, "a quote is never closed; if the file is cut short, export or copy it again");
    return result < 0 ? csv_export_blame(export, start, err) : 0;
}

static int index_rows(struct csv_export *export, struct csv_cursor *cursor, struct error *err)
{
    for (const char *shed_at = cursor->at; cursor->at < cursor->end;) {
        if (take_line(export, cursor, err) < 0)
            return -1;
        if (cursor->at - shed_at > SHEDDING_BYTES) {
            saved_text_shed(&export->text);
            shed_at = cursor->at;
        }
    }
    return 0;
}

static struct csv_cell last_cell(const struct csv_export *export, const struct export_row *row)
{
    struct csv_cursor cursor = cursor_at(export, row->start);
    csv_skip(&cursor, export->columns.count);
    return cursor.row_ended ? (struct csv_cell){"", 0} : csv_next(&cursor);
}

/* If the last line has no newline, its last number may be cut. Compare it with the number above. */
static int check_last_cell(const struct csv_export *export, struct error *err)
{
    if (export->rows.count < 2)
        return 0;
    const struct export_row *row = &export->rows.items[export->rows.count - 1];
    if (memchr(row->start, '\n', (size_t)(export->text.end - row->start)))
        return 0;
    struct csv_cell last = last_cell(export, row), above = last_cell(export, row - 1);
    bool lost_mark = memchr(above.text, '.', above.size) &&
                     !memchr(last.text, '.', last.size ? last.size - 1 : 0);
    if (!lost_mark && last.size + 3 > above.size)
        return 0;
    error_set(err,
              "the file is cut short in its last value, '%.*s'; export or copy it again, or end "
              "the line if it is whole",
              shown_size(last), last.text);
    return csv_export_blame(export, row->start, err);
}

static void explain_time(const char *text, enum timestamp_reading reading, struct error *err)
{
    if (reading == TIMESTAMP_AMBIGUOUS)
        error_set(err,
                  "in '%.*s' the day or the month may come first; pass --date-order dmy or mdy",
                  SHOWN_BYTES, text);
    else
        error_set(err, "'%.*s' is not a date and a time; write them as 2026-08-03 12:00:00",
                  SHOWN_BYTES, text);
}

/* A later row may settle the order of the earlier ones' dates. */
static int read_times(struct csv_export *export, enum date_order order, struct error *err)
{
    struct buffer text = {0};
    int result = 0;
    for (bool is_final = false, again = true; again && result == 0; is_final = true) {
        again = false;
        for (size_t i = 0; i < export->rows.count && result == 0; i++) {
            struct export_row *row = &export->rows.items[i];
            struct csv_cursor cursor = cursor_at(export, row->start);
            enum timestamp_reading reading =
                timestamp_parse(csv_cell_text(csv_next(&cursor), &text), &order, &row->time);
            again |= reading == TIMESTAMP_AMBIGUOUS && !is_final;
            if (reading == TIMESTAMP_INVALID || (reading == TIMESTAMP_AMBIGUOUS && is_final)) {
                explain_time(buffer_text(&text), reading, err);
                result = csv_export_blame(export, row->start, err);
            }
        }
    }
    buffer_free(&text);
    return result;
}

static int by_time(const void *a_pointer, const void *b_pointer)
{
    const struct export_row *a = a_pointer, *b = b_pointer;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->start, b->start);
}

static bool rows_are_equal(const struct csv_export *export, const struct export_row *a,
                           const struct export_row *b)
{
    struct csv_cursor left = cursor_at(export, a->start), right = cursor_at(export, b->start);
    while (!left.row_ended && !right.row_ended) {
        struct csv_cell one = csv_next(&left), other = csv_next(&right);
        if (one.size != other.size || memcmp(one.text, other.text, one.size) != 0)
            return false;
    }
    return true;
}

static int order_rows(struct csv_export *export, struct error *err)
{
    size_t kept = 0;
    array_sort(&export->rows, by_time);
    array_each (row, &export->rows) {
        const struct export_row *before = kept ? &export->rows.items[kept - 1] : NULL;
        if (!before || before->time != row->time) {
            export->rows.items[kept++] = *row;
        } else if (!rows_are_equal(export, before, row)) {
            error_set(
                err,
                "it has the time of line %zu, but other values; if a spreadsheet has dropped the "
                "seconds, use the original, or format the column as yyyy-mm-dd hh:mm:ss; if these "
                "are local times and the clocks went back, export them in UTC",
                saved_text_line(&export->text, before->start));
            return csv_export_blame(export, row->start, err);
        }
    }
    export->rows.count = kept;
    return 0;
}

/* Goes by the first number that shows the mark. With commas as separators and no quotes, it can
 * only be a point. */
static int find_decimal_mark(struct csv_export *export, struct error *err)
{
    struct csv_cell unclear = {0};
    export->decimal_mark = '.';
    if (export->separator == ',' && !export->has_quotes)
        return 0;
    array_each (row, &export->rows) {
        struct csv_cursor cursor = cursor_at(export, row->start);
        for (csv_next(&cursor); !cursor.row_ended;) {
            struct csv_cell cell = csv_next(&cursor);
            char mark = number_mark(cell.text, cell.size);
            if (mark == MARK_UNCLEAR && export->separator == ',' &&
                memchr(cell.text, '.', cell.size))
                return 0;
            if (mark == '.' || mark == ',') {
                export->decimal_mark = mark;
                return 0;
            }
            unclear = mark == MARK_UNCLEAR && !unclear.text ? cell : unclear;
        }
    }
    if (!unclear.text)
        return 0;
    error_set(err,
              "in '%.*s' the mark may be a decimal one or stand between thousands, and no other "
              "number tells; "
              "save the file with commas between values and points in them",
              shown_size(unclear), unclear.text);
    return csv_export_blame(export, unclear.text, err);
}

int csv_export_open(struct csv_export *export, const char *path, enum date_order order,
                    struct source *source, struct error *err)
{
    struct csv_cursor cursor;
    export->path = path;
    if (saved_text_open(&export->text, path, SIZE_MAX, err) < 0 ||
        csv_export_read_header(export, &cursor, source, err) < 0)
        return -1;
    if (export->columns.count &&
        (index_rows(export, &cursor, err) < 0 || check_last_cell(export, err) < 0 ||
         read_times(export, order, err) < 0 || csv_export_mend_clock(export, source, err) < 0 ||
         order_rows(export, err) < 0 || find_decimal_mark(export, err) < 0))
        return -1;
    saved_text_shed(&export->text);
    return 0;
}

void csv_export_close(struct csv_export *export)
{
    saved_text_close(&export->text);
    array_free(&export->columns);
    array_free(&export->groups);
    array_free(&export->rows);
    array_free(&export->offsets);
}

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
        block->cursors[i] = cursor_at(export, block->rows[i].start + offset);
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
