#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "base/array.h"
#include "base/memory.h"
#include "base/units.h"
#include "format/parquet_ids.h"
#include "format/thrift.h"

#define MAX_FILE_BYTES (4096 * MIB)
#define MAX_PAGE_BYTES (256 * MIB)
#define MAX_FOOTER_BYTES (256 * MIB)
/* Real tables shrink 10 to 50 times. This stops a small file from claiming gigabytes of rows. */
#define MAX_EXPANSION 2000
#define ALWAYS_ALLOWED_BYTES (64 * MIB)

struct reader {
    int fd;
    size_t file_bytes;
    const struct parquet_target *target;
    ARRAY(const struct column *) wanted; /* for each column of the file: ours, or NULL */
    ZSTD_DCtx *zstd;
    struct buffer footer, chunk, page, group;
    size_t row_count, budget_bytes;
};

/* Where one column of one row group lies in the file. */
struct chunk {
    size_t offset, bytes;
};

struct page_header {
    int64_t type, raw_bytes, packed_bytes, values, encoding;
};

/* Replaces the content of `into` by a part of the file. The cursor has failed if there is no such
 * part. */
static struct cursor read_part(const struct reader *reader, size_t offset, size_t bytes,
                               struct buffer *into)
{
    struct cursor part = cursor_over(NULL, 0);
    buffer_truncate(into, 0);
    if (offset <= reader->file_bytes && bytes <= reader->file_bytes - offset &&
        pread(reader->fd, buffer_extend(into, bytes), bytes, (off_t)offset) == (ssize_t)bytes)
        return cursor_over(into->data, bytes);
    cursor_fail(&part);
    return part;
}

/* Takes `bytes` off the memory that a file of this size may claim. False once that is used up. */
static bool take_from_budget(struct reader *reader, size_t bytes)
{
    if (bytes > reader->budget_bytes)
        return false;
    reader->budget_bytes -= bytes;
    return true;
}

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
                pool_add_bytes(reader->target->strings, (const char *)text.at, text.left);
        }
    }
}

/* A double comes as its bits. */
static void store_number(const struct rows *rows, size_t row, const struct column *column,
                         int64_t number)
{
    if (column->is_narrow)
        *(int32_t *)cell(rows, row, column) = narrow_integer(number);
    else
        memcpy(cell(rows, row, column), &number, sizeof number);
}

static void decode_numbers(struct cursor *page, const struct column *column,
                           const struct rows *rows)
{
    const char *numbers = cursor_bytes(page, rows->count * sizeof(int64_t));
    for (size_t row = 0; numbers && row < rows->count; row++) {
        int64_t number;
        memcpy(&number, numbers + row * sizeof number, sizeof number);
        store_number(rows, row, column, number);
    }
}

static int read_page(struct reader *reader, struct chunk chunk, const struct column *column,
                     const struct rows *rows, struct error *err)
{
    if (chunk.bytes > MAX_PAGE_BYTES || !take_from_budget(reader, chunk.bytes))
        return error_set(err, "column '%s' is damaged or too large", column->name);
    struct cursor in = read_part(reader, chunk.offset, chunk.bytes, &reader->chunk);
    struct page_header header = read_page_header(&in);
    struct cursor packed = cursor_slice(&in, (uint64_t)header.packed_bytes);
    size_t raw_bytes = (size_t)header.raw_bytes;
    if (in.failed || raw_bytes > MAX_PAGE_BYTES || !take_from_budget(reader, raw_bytes))
        return error_set(err, "column '%s' has a damaged page header", column->name);
    if (header.type != PAGE_TYPE_DATA || header.encoding != ENCODING_PLAIN ||
        (size_t)header.values != rows->count)
        return error_set(err, "column '%s' is damaged or was rewritten by another tool",
                         column->name);

    buffer_truncate(&reader->page, 0);
    void *raw = buffer_extend(&reader->page, raw_bytes);
    struct cursor page = cursor_over(raw, raw_bytes);
    if (ZSTD_decompressDCtx(reader->zstd, raw, raw_bytes, packed.at, packed.left) != raw_bytes)
        cursor_fail(&page);
    if (column->type == COLUMN_TEXT)
        decode_texts(reader, &page, column, rows);
    else
        decode_numbers(&page, column, rows);
    return page.failed ? error_set(err, "column '%s' has a damaged page", column->name) : 0;
}

static void read_chunk_meta(struct thrift_field field, struct chunk *chunk)
{
    while (thrift_next(&field)) {
        if (field.id == META_PAGE_OFFSET)
            chunk->offset = (size_t)thrift_int(&field);
        else if (field.id == META_PACKED_BYTES)
            chunk->bytes = (size_t)thrift_int(&field);
        else
            thrift_skip(&field);
    }
}

static struct chunk read_chunk(struct cursor *in)
{
    struct chunk chunk = {0};
    for (struct thrift_field field = {.in = in}; thrift_next(&field);) {
        if (field.id == CHUNK_META)
            read_chunk_meta(thrift_struct(&field), &chunk);
        else
            thrift_skip(&field);
    }
    return chunk;
}

static void fill_missing(const struct reader *reader, const struct rows *group)
{
    memset(group->items, 0, group->count * group->item_size);
    for (size_t i = 0; i < reader->target->column_count; i++) {
        const struct column *column = &reader->target->columns[i];
        bool is_filled = !column->missing;
        array_each (wanted, &reader->wanted)
            is_filled |= *wanted == column;
        for (size_t row = 0; !is_filled && row < group->count; row++)
            store_number(group, row, column, column->missing);
    }
}

static int read_group(struct reader *reader, struct cursor *in, struct error *err)
{
    struct cursor ahead = *in; /* the row count follows the chunks */
    size_t count = (size_t)pick_int((struct thrift_field){.in = &ahead}, GROUP_ROWS);
    size_t row_size = reader->target->row_size;
    if (ahead.failed || count > ROWS_PER_GROUP || !take_from_budget(reader, count * row_size))
        return error_set(err, "a row group is damaged or too large");
    buffer_truncate(&reader->group, 0);
    struct rows group = {buffer_extend(&reader->group, count * row_size), count, row_size};
    fill_missing(reader, &group);

    size_t chunk_count = 0;
    for (struct thrift_field field = {.in = in}; thrift_next(&field);) {
        if (field.id != GROUP_CHUNKS) {
            thrift_skip(&field);
            continue;
        }
        chunk_count = thrift_struct_list(&field);
        for (size_t i = 0; i < chunk_count && i < reader->wanted.count; i++) {
            struct chunk chunk = read_chunk(in);
            const struct column *column = reader->wanted.items[i];
            if (column && read_page(reader, chunk, column, &group, err) < 0)
                return -1;
        }
    }
    if (chunk_count != reader->wanted.count)
        return error_set(err, "a row group lacks columns");
    reader->target->take_group(&group, reader->target->context);
    reader->row_count += count;
    return 0;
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
    for (size_t i = 0; i < reader->target->column_count; i++) {
        const struct column *column = &reader->target->columns[i];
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
    if (in->failed || (size_t)row_count != reader->row_count)
        return error_set(err, "its footer is damaged");
    return 0;
}

static struct cursor find_footer(struct reader *reader)
{
    const size_t tail_bytes = sizeof(uint32_t) + MAGIC_SIZE, end = reader->file_bytes - tail_bytes;
    struct cursor tail = read_part(reader, end, tail_bytes, &reader->footer);
    size_t bytes = cursor_uint(&tail, sizeof(uint32_t));
    const void *magic = cursor_bytes(&tail, MAGIC_SIZE);
    if (magic && memcmp(magic, PARQUET_MAGIC, MAGIC_SIZE) == 0 && bytes <= MAX_FOOTER_BYTES)
        return read_part(reader, end - bytes, bytes, &reader->footer);
    cursor_fail(&tail);
    return tail;
}

int parquet_read(int fd, const struct parquet_target *target, struct error *err)
{
    struct stat status;
    if (fstat(fd, &status) < 0)
        return error_errno(err, "cannot tell its size");
    if ((size_t)status.st_size > MAX_FILE_BYTES)
        return error_set(err, "it is larger than the limit of %s",
                         show_bytes((double)MAX_FILE_BYTES).text);
    struct reader reader = {
        .fd = fd,
        .file_bytes = (size_t)status.st_size,
        .target = target,
        .zstd = ZSTD_createDCtx(),
        .budget_bytes = ALWAYS_ALLOWED_BYTES + (size_t)status.st_size * MAX_EXPANSION,
    };
    struct cursor footer = find_footer(&reader);
    int result = footer.failed ? error_set(err, "it is cut short, or not a Parquet file")
                               : read_footer(&reader, &footer, err);
    ZSTD_freeDCtx(reader.zstd);
    array_free(&reader.wanted);
    buffer_free(&reader.footer);
    buffer_free(&reader.chunk);
    buffer_free(&reader.page);
    buffer_free(&reader.group);
    return result;
}
