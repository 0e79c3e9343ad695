/* The words in which the files of this folder declare their tables. */
#ifndef FIRN_RUN_TABLES_DECLARE_H
#define FIRN_RUN_TABLES_DECLARE_H

#include <stddef.h>

#include "run/schema.h"

/* clang-format off */
#define TABLE(member, row, text) \
    .name = #member, .meaning = (text), .offset = offsetof(struct pivot, member), \
    .row_size = sizeof(struct row), \
    .is_packed = _Generic(((struct pivot *)0)->member, struct points: true, default: false)
#define TYPE_OF(row, member) \
    _Generic(((struct row *)0)->member, int64_t: COLUMN_INT, int32_t: COLUMN_INT, double: COLUMN_REAL, const char *: COLUMN_TEXT)
#define COLUMN(row, member, text) \
    .column = {#member, TYPE_OF(row, member), offsetof(struct row, member), \
               _Generic(((struct row *)0)->member, int32_t: true, default: false)}, .meaning = (text)
#define AMOUNT(row, member, text) COLUMN(row, member, text), .is_amount = true
#define OPTIONAL(row, member, text) COLUMN(row, member, text), .optional = true
#define ROW_OF(table, row, member, text) COLUMN(row, member, text), .refers_to = #table
#define MEMBER(row, whole, member, text) \
    .column = {#member, TYPE_OF(row, whole.member), offsetof(struct row, whole.member)}, .meaning = (text)
#define PART(row, whole, member, text) MEMBER(row, whole, member, text), .is_amount = true
#define ID(row) COLUMN(row, id, "the row's position, from 0")
/* Saves a query a join. It is written to files, and never read back. */
#define DERIVED(name, function, text) .column = {#name, COLUMN_INT, .derive = (function)}, .meaning = (text)
/* clang-format on */

/* Each ends with a table that has no name. */
extern const struct table_schema ranks_tables[], code_tables[], spans_tables[], samples_tables[],
    walks_tables[], work_tables[], counters_tables[], sensors_tables[], mpi_tables[],
    activities_tables[], simulation_tables[];

#endif
