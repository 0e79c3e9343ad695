/* Flat Parquet tables to and from arrays of structs: plain encoding, zstd, one page per column
 * and row group. Any Parquet reader opens what this writes; this reads only that subset. */
#ifndef FIRN_FORMAT_PARQUET_H
#define FIRN_FORMAT_PARQUET_H

#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/pool.h"

enum column_type {
    COLUMN_INT,  /* int64_t */
    COLUMN_REAL, /* double */
    COLUMN_TEXT, /* const char *; NULL is null */
};

struct column {
    const char *name;
    enum column_type type;
    size_t offset; /* of the member in a row */
    /* Set for an integer column that has no member, and is only written. */
    int64_t (*derive)(const void *context, const void *row);
    int64_t missing; /* what an integer column reads as in a file that lacks it */
};

struct rows {
    void *items;
    size_t count, item_size;
    const void *context; /* for the derived columns */
};

/* The value of an integer column. */
int64_t column_integer(const struct column *column, const struct rows *rows, size_t row);

void parquet_write(struct buffer *out, const struct column *columns, size_t column_count,
                   const struct rows *rows);

/* Fills rows->items, which the caller frees, and rows->count. Columns are matched by name: one
 * that the file lacks reads as its `missing` value, 0 or NULL, and one that the caller lacks is
 * passed over. */
int parquet_read(const struct buffer *file, const struct column *columns, size_t column_count,
                 struct rows *rows, struct pool *strings, struct error *err);

#endif
