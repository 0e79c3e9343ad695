/* The pivot's tables, handled alike through their schema. */
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "run/tables/declare.h"

typedef ARRAY(void) any_array;

static const struct table_schema *const subjects[] = {
    ranks_tables,    code_tables,    spans_tables, samples_tables,    work_tables,
    counters_tables, sensors_tables, mpi_tables,   simulation_tables,
};

const struct table_schema *table_next(const struct table_schema *table)
{
    const struct table_schema *before = NULL;
    for (size_t i = 0; i < COUNT_OF(subjects); i++)
        for (const struct table_schema *at = subjects[i]; at->name; before = at++)
            if (before == table)
                return at;
    return NULL;
}

const struct table_schema *table_named(const char *name)
{
    each_table (table)
        if (text_equal(table->name, name))
            return table;
    return NULL;
}

struct rows table_rows(const struct pivot *pivot, const struct table_schema *table)
{
    any_array array;
    memcpy(&array, (const char *)pivot + table->offset, sizeof array);
    return (struct rows){array.items, array.count, table->row_size, pivot};
}

void table_replace(struct pivot *pivot, const struct table_schema *table, struct rows rows)
{
    free(table_rows(pivot, table).items);
    any_array array = {rows.items, rows.count, rows.count};
    memcpy((char *)pivot + table->offset, &array, sizeof array);
}

size_t table_columns(const struct table_schema *table, struct column columns[MAX_COLUMNS])
{
    size_t count = 0;
    for (; count < MAX_COLUMNS && table->columns[count].column.name; count++) {
        columns[count] = table->columns[count].column;
        columns[count].missing = table->columns[count].refers_to ? NO_ROW : 0;
    }
    return count;
}

/* The first row whose cell in this column is out of range, or the number of rows. */
static size_t first_bad_row(const struct pivot *pivot, const struct table_schema *table,
                            const struct column_schema *schema)
{
    struct rows rows = table_rows(pivot, table);
    const struct table_schema *target = schema->refers_to ? table_named(schema->refers_to) : NULL;
    int64_t limit = target ? (int64_t)table_rows(pivot, target).count : MAX_AMOUNT;
    bool is_id = text_equal(schema->column.name, "id");
    for (size_t row = 0; row < rows.count; row++) {
        const void *cell = (const char *)rows.items + row * rows.item_size + schema->column.offset;
        if (schema->column.type == COLUMN_TEXT && !schema->optional && !*(const char *const *)cell)
            return row;
        if (schema->column.type != COLUMN_INT)
            continue;
        int64_t value = *(const int64_t *)cell;
        if (target == table) /* only backwards, so that no chain has a loop */
            limit = (int64_t)row;
        if (is_id && value != (int64_t)row)
            return row;
        if ((target || schema->is_amount) &&
            (value < (schema->optional ? NO_ROW : 0) || value >= limit))
            return row;
    }
    return rows.count;
}

int table_check(const struct pivot *pivot, const struct table_schema *table, struct error *err)
{
    for (size_t i = 0; i < MAX_COLUMNS && table->columns[i].column.name; i++) {
        if (table->columns[i].column.derive)
            continue;
        size_t row = first_bad_row(pivot, table, &table->columns[i]);
        if (row < table_rows(pivot, table).count)
            return error_set(err, "row %zu of table '%s' has an impossible '%s'", row, table->name,
                             table->columns[i].column.name);
    }
    return 0;
}
