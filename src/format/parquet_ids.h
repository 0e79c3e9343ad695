/* The numbers that parquet.thrift gives to the fields and values that we use. */
#ifndef FIRN_FORMAT_PARQUET_IDS_H
#define FIRN_FORMAT_PARQUET_IDS_H

#include "format/parquet.h"

#define PARQUET_MAGIC "PAR1"

enum {
    MAGIC_SIZE = 4,

    FILE_VERSION = 1,
    FILE_SCHEMA = 2,
    FILE_ROWS = 3,
    FILE_GROUPS = 4,
    FILE_CREATED_BY = 6,

    ELEMENT_TYPE = 1,
    ELEMENT_REPETITION = 3,
    ELEMENT_NAME = 4,
    ELEMENT_CHILDREN = 5,
    ELEMENT_CONVERTED_TYPE = 6,

    GROUP_CHUNKS = 1,
    GROUP_BYTES = 2,
    GROUP_ROWS = 3,

    CHUNK_FILE_OFFSET = 2,
    CHUNK_META = 3,

    META_TYPE = 1,
    META_ENCODINGS = 2,
    META_PATH = 3,
    META_CODEC = 4,
    META_VALUES = 5,
    META_RAW_BYTES = 6,
    META_PACKED_BYTES = 7,
    META_PAGE_OFFSET = 9,

    PAGE_TYPE = 1,
    PAGE_RAW_BYTES = 2,
    PAGE_PACKED_BYTES = 3,
    PAGE_DATA = 5,

    DATA_VALUES = 1,
    DATA_ENCODING = 2,
    DATA_DEFINITION_ENCODING = 3,
    DATA_REPETITION_ENCODING = 4,

    TYPE_INT64 = 2,
    TYPE_DOUBLE = 5,
    TYPE_BYTE_ARRAY = 6,
    REPETITION_REQUIRED = 0,
    REPETITION_OPTIONAL = 1,
    CONVERTED_UTF8 = 0,
    ENCODING_PLAIN = 0,
    ENCODING_RLE = 3,
    CODEC_ZSTD = 6,
    PAGE_TYPE_DATA = 0,
};

static inline int physical_type(const struct column *column)
{
    static const int types[] = {
        [COLUMN_INT] = TYPE_INT64,
        [COLUMN_REAL] = TYPE_DOUBLE,
        [COLUMN_TEXT] = TYPE_BYTE_ARRAY,
    };
    return types[column->type];
}

static inline int repetition(const struct column *column)
{
    return column->type == COLUMN_TEXT ? REPETITION_OPTIONAL : REPETITION_REQUIRED;
}

static inline void *cell(const struct rows *rows, size_t row, const struct column *column)
{
    return (char *)rows->items + row * rows->item_size + column->offset;
}

#endif
