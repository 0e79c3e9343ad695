#include <string.h>
#include <zstd.h>

#include "base/array.h"
#include "base/memory.h"
#include "format/parquet_ids.h"
#include "format/thrift.h"

#define MAX_PAGE_BYTES (256 * MIB)
/* Real tables shrink 10 to 50 times. This stops a small file from claiming gigabytes of rows. */
#define MAX_EXPANSION 2000
#define ALWAYS_ALLOWED_BYTES (64 * MIB)

struct reader {
    const struct buffer *file;
    const struct column *columns;
    size_t column_count;
    struct rows *rows;
    struct pool *strings;
    ARRAY(const struct column *) wanted; /* for each column of the file: ours, or NULL */
    struct buffer page;
    size_t budget_bytes;
};

struct page_header {
    int64_t type, raw_bytes, packed_bytes, values, encoding;
};

/* Reads a struct to its end, and returns the integer field `id`, or -1. */
static int64_t pick_int(struct thrift_field field, int id)
{
    int64_t value = -1;
    while (thrift_next(&field)) {
        if (field.id == id)
            value = thrift_int(&field);
        else
            thrift_skip(&field);
    }
    return value;
}

static void read_data_header(struct thrift_field field, struct page_header *header)
{
    while (thrift_next(&field)) {
        if (field.id == DATA_VALUES)
            header->values = thrift_int(&field);
        else if (field.id == DATA_ENCODING)
            header->encoding = thrift_int(&field);
        else
            thrift_skip(&field);
    }
}

static struct page_header read_page_header(struct cursor *in)
{
    struct page_header header = {0};
    for (struct thrift_field field = {.in = in}; thrift_next(&field);) {
        if (field.id == PAGE_TYPE)
            header.type = thrift_int(&field);
        else if (field.id == PAGE_RAW_BYTES)
            header.raw_bytes = thrift_int(&field);
        else if (field.id == PAGE_PACKED_BYTES)
            header.packed_bytes = thrift_int(&field);
        else if (field.id == PAGE_DATA)
            read_data_header(thrift_struct(&field), &header);
        else
            thrift_skip(&field);
    }
    return header;
}

static void decode_texts(struct reader *reader, struct cursor *page, const struct column *column,
                         const struct rows *rows)
{
    struct cursor runs = cursor_slice(page, cursor_uint(page, 4));
    for (size_t row = 0; row < rows->count && !page->failed;) {
        uint64_t header = cursor_varint(&runs), length = header >> 1;
        bool present = cursor_uint(&runs, 1), bit_packed = header & 1;
        if (runs.failed || bit_packed || length > rows->count - row)
            cursor_fail(page);
        for (; length && !page->failed; length--, row++) {
            if (!present)
                continue;
            struct cursor text = cursor_slice(page, cursor_uint(page, 4));
            *(const char **)cell(rows, row, column) =
                pool_add_bytes(reader->strings, (const char *)text.at, text.left);
        }
    }
}

static void decode_numbers(struct cursor *page, const struct column *column,
                           const struct rows *rows)
{
    for (size_t row = 0; row < rows->count; row++) {
        uint64_t bits = cursor_uint(page, sizeof bits);
        memcpy(cell(rows, row, column), &bits, sizeof bits);
    }
}

static int read_page(struct reader *reader, int64_t offset, const struct column *column,
                     const struct rows *rows, struct error *err)
{
    struct cursor in = cursor_over(reader->file->data, reader->file->size);
    cursor_bytes(&in, (uint64_t)offset);
    struct page_header header = read_page_header(&in);
    struct cursor packed = cursor_slice(&in, (uint64_t)header.packed_bytes);
    size_t raw_bytes = (size_t)header.raw_bytes;
    if (in.failed || raw_bytes > MAX_PAGE_BYTES || raw_bytes > reader->budget_bytes)
        return error_set(err, "column '%s' has a damaged page header", column->name);
    if (header.type != PAGE_TYPE_DATA || header.encoding != ENCODING_PLAIN ||
        (size_t)header.values != rows->count)
        return error_set(err, "column '%s' is damaged or was rewritten by another tool",
                         column->name);
    reader->budget_bytes -= raw_bytes;

    buffer_truncate(&reader->page, 0);
    void *raw = buffer_extend(&reader->page, raw_bytes);
    struct cursor page = cursor_over(raw, raw_bytes);
    if (ZSTD_decompress(raw, raw_bytes, packed.at, packed.left) != raw_bytes)
        cursor_fail(&page);
    if (column->type == COLUMN_TEXT)
        decode_texts(reader, &page, column, rows);
    else
        decode_numbers(&page, column, rows);
    return page.failed ? error_set(err, "column '%s' has a damaged page", column->name) : 0;
}

static int64_t read_page_offset(struct cursor *in)
{
    int64_t offset = -1;
    for (struct thrift_field field = {.in = in}; thrift_next(&field);) {
        if (field.id == CHUNK_META)
            offset = pick_int(thrift_struct(&field), META_PAGE_OFFSET);
        else
            thrift_skip(&field);
    }
    return offset;
}

static void fill_missing(const struct reader *reader, const struct rows *group)
{
    memset(group->items, 0, group->count * group->item_size);
    for (size_t i = 0; i < reader->column_count; i++) {
        const struct column *column = &reader->columns[i];
        bool is_filled = !column->missing;
        array_each (wanted, &reader->wanted)
            is_filled |= *wanted == column;
        for (size_t row = 0; !is_filled && row < group->count; row++)
            *(int64_t *)cell(group, row, column) = column->missing;
    }
}

static int read_group(struct reader *reader, struct cursor *in, struct error *err)
{
    struct cursor ahead = *in; /* the row count follows the chunks */
    size_t count = (size_t)pick_int((struct thrift_field){.in = &ahead}, GROUP_ROWS);
    struct rows *all = reader->rows;
    if (ahead.failed || count > ROWS_PER_GROUP || count * all->item_size > reader->budget_bytes)
        return error_set(err, "a row group is damaged or too large");
    reader->budget_bytes -= count * all->item_size;
    all->items = memory_resize(all->items, all->count + count, all->item_size);
    struct rows group = {(char *)all->items + all->count * all->item_size, count, all->item_size};
    fill_missing(reader, &group);
    all->count += count;

    size_t chunk_count = 0;
    for (struct thrift_field field = {.in = in}; thrift_next(&field);) {
        if (field.id != GROUP_CHUNKS) {
            thrift_skip(&field);
            continue;
        }
        chunk_count = thrift_struct_list(&field);
        for (size_t i = 0; i < chunk_count && i < reader->wanted.count; i++) {
            int64_t offset = read_page_offset(in);
            const struct column *column = reader->wanted.items[i];
            if (column && read_page(reader, offset, column, &group, err) < 0)
                return -1;
        }
    }
    return chunk_count == reader->wanted.count ? 0 : error_set(err, "a row group lacks columns");
}

static int read_schema_element(struct reader *reader, struct cursor *in, struct error *err)
{
    int64_t type = -1, repeats = -1;
    struct cursor name = cursor_over("", 0);
    for (struct thrift_field field = {.in = in}; thrift_next(&field);) {
        if (field.id == ELEMENT_TYPE)
            type = thrift_int(&field);
        else if (field.id == ELEMENT_REPETITION)
            repeats = thrift_int(&field);
        else if (field.id == ELEMENT_NAME)
            name = thrift_binary(&field);
        else
            thrift_skip(&field);
    }
    if (type < 0) /* the root */
        return 0;
    const struct column **wanted = array_push(&reader->wanted);
    for (size_t i = 0; i < reader->column_count; i++) {
        const struct column *column = &reader->columns[i];
        if (column->derive || strlen(column->name) != name.left ||
            memcmp(column->name, name.at, name.left) != 0)
            continue;
        if (type != physical_type(column) || repeats != repetition(column))
            return error_set(err, "column '%s' has the wrong type", column->name);
        *wanted = column;
    }
    return 0;
}

static int read_footer(struct reader *reader, struct cursor *in, struct error *err)
{
    int64_t row_count = -1;
    for (struct thrift_field field = {.in = in}; thrift_next(&field);) {
        if (field.id == FILE_ROWS) {
            row_count = thrift_int(&field);
        } else if (field.id == FILE_SCHEMA) {
            for (size_t left = thrift_struct_list(&field); left; left--)
                if (read_schema_element(reader, in, err) < 0)
                    return -1;
        } else if (field.id == FILE_GROUPS) {
            for (size_t left = thrift_struct_list(&field); left; left--)
                if (read_group(reader, in, err) < 0)
                    return -1;
        } else {
            thrift_skip(&field);
        }
    }
    if (in->failed || (size_t)row_count != reader->rows->count)
        return error_set(err, "its footer is damaged");
    return 0;
}

static struct cursor find_footer(const struct buffer *file)
{
    const size_t tail_size = sizeof(uint32_t) + MAGIC_SIZE;
    struct cursor in = cursor_over(file->data, file->size), tail = in;
    cursor_bytes(&tail, file->size - tail_size);
    size_t footer_size = cursor_uint(&tail, sizeof(uint32_t));
    const void *magic = cursor_bytes(&tail, MAGIC_SIZE);
    if (!magic || memcmp(magic, PARQUET_MAGIC, MAGIC_SIZE) != 0)
        cursor_fail(&in);
    cursor_bytes(&in, file->size - tail_size - footer_size);
    return cursor_slice(&in, footer_size);
}

int parquet_read(const struct buffer *file, const struct column *columns, size_t column_count,
                 struct rows *rows, struct pool *strings, struct error *err)
{
    struct reader reader = {
        .file = file,
        .columns = columns,
        .column_count = column_count,
        .rows = rows,
        .strings = strings,
        .budget_bytes = ALWAYS_ALLOWED_BYTES + file->size * MAX_EXPANSION,
    };
    *rows = (struct rows){.item_size = rows->item_size};
    struct cursor footer = find_footer(file);
    int result = footer.failed ? error_set(err, "it is cut short, or not a Parquet file")
                               : read_footer(&reader, &footer, err);
    if (result < 0) {
        free(rows->items);
        *rows = (struct rows){.item_size = rows->item_size};
    }
    array_free(&reader.wanted);
    buffer_free(&reader.page);
    return result;
}
