/* The one description of the pivot's tables. The Parquet files, the checks on reading them and the
 * reference page all follow from it. */
#ifndef FIRN_RUN_SCHEMA_H
#define FIRN_RUN_SCHEMA_H

#include <stdbool.h>

#include "format/parquet.h"
#include "run/pivot.h"

enum {
    MAX_COLUMNS = 26
};
/* Far above any real count, or duration in nanoseconds. */
#define MAX_AMOUNT (INT64_C(1) << 56)

struct column_schema {
    struct column column;
    const char *meaning;
    const char *refers_to; /* the table of which this is a row id, or NULL */
    bool optional;         /* text may be null; a row id may be -1 */
    bool is_amount;        /* from 0 to MAX_AMOUNT */
};

struct table_schema {
    const char *name, *meaning;
    size_t offset, row_size; /* of its array in struct pivot */
    bool is_packed;          /* a struct points stands in place of the array */
    struct column_schema columns[MAX_COLUMNS];
};

/* The table after this one, the first for NULL, and NULL after the last. A table refers only to
 * itself and to those before it. */
const struct table_schema *table_next(const struct table_schema *table);
#define each_table(table) \
    for (const struct table_schema *table = table_next(NULL); table; (table) = table_next(table))
/* NULL if there is none. */
const struct table_schema *table_named(const char *name);

size_t table_count(const struct pivot *pivot, const struct table_schema *table);
/* Copies the rows to the table's end. */
void table_append(struct pivot *pivot, const struct table_schema *table, const struct rows *rows);
void table_free(struct pivot *pivot, const struct table_schema *table);
/* For a pivot that began as a shallow copy of the other: whether it still has the other's rows. */
bool table_is_shared(const struct pivot *pivot, const struct pivot *other,
                     const struct table_schema *table);

/* Hands over a table's rows in order, in groups of ROWS_PER_GROUP but for the last. Those of a
 * packed table are a copy that lasts for the call. Stops at the visitor's first failure, and
 * returns it. */
typedef int group_visitor(const struct rows *group, void *context, struct error *err);
int table_visit(const struct pivot *pivot, const struct table_schema *table, group_visitor *visit,
                void *context, struct error *err);

/* Fills `columns` with what the Parquet code needs; returns how many there are. */
size_t table_columns(const struct table_schema *table, struct column columns[MAX_COLUMNS]);
/* Makes sure that analysis can follow every reference without looking. */
int table_check(const struct pivot *pivot, const struct table_schema *table, struct error *err);

#endif
