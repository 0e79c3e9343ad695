#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include "base/memory.h"
#include "base/unicode.h"
#include "format/parquet_ids.h"
#include "format/thrift.h"

struct parquet_writer {
    struct buffer *out;
    const struct column *columns;
    size_t column_count;
    ZSTD_CCtx *zstd;
    struct buffer raw, packed; /* the page in hand */
    struct buffer groups;      /* the footer's list of row groups, so far */
    size_t group_count, row_count;
    int64_t file_bytes; /* so far; `out` may have been emptied */
};

int64_t column_integer(const struct column *column, const struct rows *rows, size_t row)
{
    const void *at = cell(rows, row, column);
    if (column->derive)
        return column->derive(rows->context, at);
    return column->is_narrow ? *(const int32_t *)at : *(const int64_t *)at;
}

static const char *text_at(const struct rows *rows, size_t row, const struct column *column)
{
    return *(const char **)cell(rows, row, column);
}

/* Which rows are not null, as runs of equal bits. */
static void encode_presence(struct buffer *page, const struct column *column,
                            const struct rows *rows)
{
    struct buffer runs = {0};
    for (size_t start = 0, end = 0; start < rows->count; start = end) {
        bool present = text_at(rows, start, column);
        while (end < rows->count && (text_at(rows, end, column) != NULL) == present)
            end++;
        buffer_add_varint(&runs, (end - start) << 1);
        buffer_add_byte(&runs, present);
    }
    buffer_add_u32(page, (uint32_t)runs.size);
    buffer_add(page, runs.data, runs.size);
    buffer_free(&runs);
}

static void encode_texts(struct buffer *page, const struct column *column, const struct rows *rows)
{
    struct buffer valid = {0};
    encode_presence(page, column, rows);
    for (size_t row = 0; row < rows->count; row++) {
        if (!text_at(rows, row, column))
            continue;
        buffer_truncate(&valid, 0);
        text_add_utf8(&valid, text_at(rows, row, column));
        buffer_add_u32(page, (uint32_t)valid.size);
        buffer_add(page, valid.data, valid.size);
    }
    buffer_free(&valid);
}

static void encode_numbers(struct buffer *page, const struct column *column,
                           const struct rows *rows)
{
    int64_t *numbers = buffer_extend(page, rows->count * sizeof *numbers);
    for (size_t row = 0; row < rows->count; row++) {
        if (column->type == COLUMN_INT)
            numbers[row] = column_integer(column, rows, row);
        else
            memcpy(&numbers[row], cell(rows, row, column), sizeof *numbers);
    }
}

static void encode_page(struct parquet_writer *writer, const struct column *column,
                        const struct rows *rows)
{
    struct buffer *raw = &writer->raw, *packed = &writer->packed;
    buffer_truncate(raw, 0);
    if (column->type == COLUMN_TEXT)
        encode_texts(raw, column, rows);
    else
        encode_numbers(raw, column, rows);

    size_t room = ZSTD_compressBound(raw->size);
    buffer_truncate(packed, 0);
    void *target = buffer_extend(packed, room);
    buffer_truncate(packed, ZSTD_compress2(writer->zstd, target, room, raw->data, raw->size));
}

static void write_page_header(struct parquet_writer *writer, size_t row_count)
{
    struct thrift_writer page = {.out = writer->out};
    thrift_put_i32(&page, PAGE_TYPE, PAGE_TYPE_DATA);
    thrift_put_i32(&page, PAGE_RAW_BYTES, (int64_t)writer->raw.size);
    thrift_put_i32(&page, PAGE_PACKED_BYTES, (int64_t)writer->packed.size);
    struct thrift_writer data = thrift_put_struct(&page, PAGE_DATA);
    thrift_put_i32(&data, DATA_VALUES, (int64_t)row_count);
    thrift_put_i32(&data, DATA_ENCODING, ENCODING_PLAIN);
    thrift_put_i32(&data, DATA_DEFINITION_ENCODING, ENCODING_RLE);
    thrift_put_i32(&data, DATA_REPETITION_ENCODING, ENCODING_RLE);
    thrift_end(&data);
    thrift_end(&page);
}

/* Returns the chunk's size before compression. */
static int64_t write_chunk(struct parquet_writer *writer, const struct column *column,
                           const struct rows *rows)
{
    size_t start = writer->out->size;
    encode_page(writer, column, rows);
    write_page_header(writer, rows->count);
    int64_t raw_bytes = (int64_t)(writer->out->size - start + writer->raw.size);
    buffer_add(writer->out, writer->packed.data, writer->packed.size);
    int64_t offset = writer->file_bytes, packed_bytes = (int64_t)(writer->out->size - start);
    writer->file_bytes += packed_bytes;

    struct thrift_writer chunk = {.out = &writer->groups};
    thrift_put_i64(&chunk, CHUNK_FILE_OFFSET, offset);
    struct thrift_writer meta = thrift_put_struct(&chunk, CHUNK_META);
    thrift_put_i32(&meta, META_TYPE, physical_type(column));
    thrift_put_list(&meta, META_ENCODINGS, THRIFT_I32, 2);
    thrift_add_int(meta.out, ENCODING_PLAIN);
    thrift_add_int(meta.out, ENCODING_RLE);
    thrift_put_list(&meta, META_PATH, THRIFT_BINARY, 1);
    thrift_add_string(meta.out, column->name);
    thrift_put_i32(&meta, META_CODEC, CODEC_ZSTD);
    thrift_put_i64(&meta, META_VALUES, (int64_t)rows->count);
    thrift_put_i64(&meta, META_RAW_BYTES, raw_bytes);
    thrift_put_i64(&meta, META_PACKED_BYTES, packed_bytes);
    thrift_put_i64(&meta, META_PAGE_OFFSET, offset);
    thrift_end(&meta);
    thrift_end(&chunk);
    return raw_bytes;
}

struct parquet_writer *parquet_begin(struct buffer *out, const struct column *columns,
                                     size_t column_count)
{
    struct parquet_writer *writer = memory_new(1, sizeof *writer);
    *writer = (struct parquet_writer){
        .out = out,
        .columns = columns,
        .column_count = column_count,
        .zstd = ZSTD_createCCtx(),
        .file_bytes = MAGIC_SIZE,
    };
    ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_checksumFlag, 1);
    buffer_add_text(out, PARQUET_MAGIC);
    return writer;
}

void parquet_add_group(struct parquet_writer *writer, const struct rows *group)
{
    struct thrift_writer entry = {.out = &writer->groups};
    int64_t raw_bytes = 0;
    thrift_put_list(&entry, GROUP_CHUNKS, THRIFT_STRUCT, writer->column_count);
    for (size_t i = 0; i < writer->column_count; i++)
        raw_bytes += write_chunk(writer, &writer->columns[i], group);
    thrift_put_i64(&entry, GROUP_BYTES, raw_bytes);
    thrift_put_i64(&entry, GROUP_ROWS, (int64_t)group->count);
    thrift_end(&entry);
    writer->group_count++;
    writer->row_count += group->count;
}

static void write_schema(const struct parquet_writer *writer, struct thrift_writer *file)
{
    thrift_put_list(file, FILE_SCHEMA, THRIFT_STRUCT, writer->column_count + 1);
    struct thrift_writer root = {.out = file->out};
    thrift_put_string(&root, ELEMENT_NAME, "schema");
    thrift_put_i32(&root, ELEMENT_CHILDREN, (int64_t)writer->column_count);
    thrift_end(&root);
    for (size_t i = 0; i < writer->column_count; i++) {
        const struct column *column = &writer->columns[i];
        struct thrift_writer element = {.out = file->out};
        thrift_put_i32(&element, ELEMENT_TYPE, physical_type(column));
        thrift_put_i32(&element, ELEMENT_REPETITION, repetition(column));
        thrift_put_string(&element, ELEMENT_NAME, column->name);
        if (column->type == COLUMN_TEXT)
            thrift_put_i32(&element, ELEMENT_CONVERTED_TYPE, CONVERTED_UTF8);
        thrift_end(&element);
    }
}

static void write_footer(const struct parquet_writer *writer)
{
    size_t start = writer->out->size;
    struct thrift_writer file = {.out = writer->out};
    thrift_put_i32(&file, FILE_VERSION, 1);
    write_schema(writer, &file);
    thrift_put_i64(&file, FILE_ROWS, (int64_t)writer->row_count);
    thrift_put_list(&file, FILE_GROUPS, THRIFT_STRUCT, writer->group_count);
    buffer_add(file.out, writer->groups.data, writer->groups.size);
    thrift_put_string(&file, FILE_CREATED_BY, "firn version " FIRN_VERSION);
    thrift_end(&file);
    buffer_add_u32(file.out, (uint32_t)(file.out->size - start));
    buffer_add_text(file.out, PARQUET_MAGIC);
}

void parquet_end(struct parquet_writer *writer)
{
    write_footer(writer);
    ZSTD_freeCCtx(writer->zstd);
    buffer_free(&writer->raw);
    buffer_free(&writer->packed);
    buffer_free(&writer->groups);
    free(writer);
}
