#include "telemetry/csv/export.h"

#include <string.h>

#include "base/memory.h"
#include "format/number.h"

#define SHEDDING_BYTES (8 * (ptrdiff_t)MIB)
#define MOST_SPARE_OFFSETS (16 * MIB)

int csv_export_blame(const struct csv_export *export, const char *at, struct error *err)
{
    return error_wrap(err, "%s: line %zu", export->path, saved_text_line(&export->text, at));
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
    struct csv_cursor cursor = csv_export_cursor(export, row->start);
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
            struct csv_cursor cursor = csv_export_cursor(export, row->start);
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
    struct csv_cursor left = csv_export_cursor(export, a->start),
                      right = csv_export_cursor(export, b->start);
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
        struct csv_cursor cursor = csv_export_cursor(export, row->start);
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
