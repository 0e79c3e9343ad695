/* Flat Parquet tables to and from arrays of structs: plain encoding, zstd, one page per column
 * and row group. Only one row group is held at a time. Any Parquet reader opens what this writes;
 * this reads only that subset. */
#ifndef FIRN_FORMAT_PARQUET_H
#define FIRN_FORMAT_PARQUET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/pool.h"

enum {
    ROWS_PER_GROUP = 1 << 16
};

enum column_type {
    COLUMN_INT,  /* int64_t */
    COLUMN_REAL, /* double */
    COLUMN_TEXT, /* const char *; NULL is null */
};

struct column {
    const char *name;
    enum column_type type;
    size_t offset;  /* of the member in a row */
    bool is_narrow; /* the member is an int32_t; the file has 64 bits all the same */
    /* Set for an integer column that has no member, and is only written. */
    int64_t (*derive)(const void *context, const void *row);
    int64_t missing; /* what an integer column reads as in a file that lacks it */
};

struct rows {
    void *items;
    size_t count, item_size;
    const void *context; /* for the derived columns */
};

/* A value that does not fit stays impossible for a check to find, and does not wrap. */
static inline int32_t narrow_integer(int64_t value)
{
    return (int32_t)value == value ? (int32_t)value : INT32_MIN;
}

/* The value of an integer column. */
int64_t column_integer(const struct column *column, const struct rows *rows, size_t row);

struct parquet_writer;
/* The file's bytes are appended to `out`, which the caller may empty between calls. Borrows `out`
 * and `columns`. */
struct parquet_writer *parquet_begin(struct buffer *out, const struct column *columns,
                                     size_t column_count);
/* From 1 to ROWS_PER_GROUP rows. */
void parquet_add_group(struct parquet_writer *writer, const struct rows *group);
/* Appends the footer, and frees the writer. */
void parquet_end(struct parquet_writer *writer);

/* What to read from a file, and where it goes. Columns are matched by name: one that the file lacks
 * reads as its `missing` value, 0 or NULL, and one that the caller lacks is passed over. */
struct parquet_target {
    const struct column *columns;
    size_t column_count, row_size;
    struct pool *strings;
    /* The rows last only for the call; their texts are in `strings`. */
    void (*take_group)(const struct rows *group, void *context);
    void *context;
};

/* Damage may come to light after some groups were taken. */
int parquet_read(int fd, const struct parquet_target *target, struct error *err);

#endif
