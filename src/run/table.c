/* The pivot's tables, handled alike through their schema. */
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "run/tables/declare.h"

typedef ARRAY(void) any_array;

static const struct table_schema *const subjects[] = {
    ranks_tables, code_tables,       spans_tables,      samples_tables,
    walks_tables, work_tables,       counters_tables,   sensors_tables,
    mpi_tables,   activities_tables, simulation_tables,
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

static void *member_of(const struct pivot *pivot, const struct table_schema *table)
{
    return (char *)pivot + table->offset;
}

static any_array array_of(const struct pivot *pivot, const struct table_schema *table)
{
    any_array array;
    memcpy(&array, member_of(pivot, table), sizeof array);
    return array;
}

size_t table_count(const struct pivot *pivot, const struct table_schema *table)
{
    return table->is_packed ? ((const struct points *)member_of(pivot, table))->count
                            : array_of(pivot, table).count;
}

void table_append(struct pivot *pivot, const struct table_schema *table, const struct rows *rows)
{
    if (table->is_packed) {
        points_append(member_of(pivot, table), rows->items, rows->count);
    } else if (rows->count) {
        any_array array = array_of(pivot, table);
        size_t start = array.count;
        array.count += rows->count;
        if (array.count > array.capacity)
            array.items = array_enlarge(array.items, array.count, &array.capacity, table->row_size);
        memcpy((char *)array.items + start * table->row_size, rows->items,
               rows->count * table->row_size);
        memcpy(member_of(pivot, table), &array, sizeof array);
    }
}

void table_free(struct pivot *pivot, const struct table_schema *table)
{
    if (table->is_packed) {
        points_free(member_of(pivot, table));
    } else {
        free(array_of(pivot, table).items);
        memset(member_of(pivot, table), 0, sizeof(any_array));
    }
}

static const void *storage_of(const struct pivot *pivot, const struct table_schema *table)
{
    if (!table->is_packed)
        return array_of(pivot, table).items;
    const struct points *points = member_of(pivot, table);
    return points->view ? (const void *)points->view : points->first;
}

bool table_is_shared(const struct pivot *pivot, const struct pivot *other,
                     const struct table_schema *table)
{
    return storage_of(pivot, table) == storage_of(other, table);
}

static size_t group_size(size_t rows_left)
{
    return rows_left < ROWS_PER_GROUP ? rows_left : ROWS_PER_GROUP;
}

static int visit_packed(const struct pivot *pivot, const struct points *points,
                        group_visitor *visit, void *context, struct error *err)
{
    struct points_reader reader = {points};
    size_t room = group_size(points->count);
    struct rows group = {memory_new(room, sizeof(struct point_row)), 0, sizeof(struct point_row),
                         pivot};
    int result = 0;
    while (result == 0 && (group.count = points_read(&reader, group.items, room)))
        result = visit(&group, context, err);
    free(group.items);
    return result;
}

int table_visit(const struct pivot *pivot, const struct table_schema *table, group_visitor *visit,
                void *context, struct error *err)
{
    if (table->is_packed)
        return visit_packed(pivot, member_of(pivot, table), visit, context, err);
    any_array array = array_of(pivot, table);
    int result = 0;
    for (size_t first = 0; first < array.count && result == 0; first += ROWS_PER_GROUP) {
        struct rows group = {(char *)array.items + first * table->row_size,
                             group_size(array.count - first), table->row_size, pivot};
        result = visit(&group, context, err);
    }
    return result;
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

struct check {
    const struct pivot *pivot;
    const struct table_schema *table;
    size_t first; /* the row at which the group in hand starts */
};

/* The group's first row whose cell in this column is out of range, or its number of rows. */
static size_t first_bad_row(const struct check *check, const struct rows *group,
                            const struct column_schema *schema)
{
    const struct table_schema *target = schema->refers_to ? table_named(schema->refers_to) : NULL;
    int64_t limit = target ? (int64_t)table_count(check->pivot, target) : MAX_AMOUNT;
    bool is_id = text_equal(schema->column.name, "id");
    for (size_t row = 0; row < group->count; row++) {
        const void *cell =
            (const char *)group->items + row * group->item_size + schema->column.offset;
        if (schema->column.type == COLUMN_TEXT && !schema->optional && !*(const char *const *)cell)
            return row;
        if (schema->column.type == COLUMN_REAL &&
            !(*(const double *)cell >= 0 && *(const double *)cell < (double)limit))
            return row;
        if (schema->column.type != COLUMN_INT)
            continue;
        int64_t value = column_integer(&schema->column, group, row),
                id = (int64_t)(check->first + row);
        if (target == check->table) /* only backwards, so that no chain has a loop */
            limit = id;
        if (is_id && value != id)
            return row;
        if ((target || schema->is_amount) &&
            (value < (schema->optional ? NO_ROW : 0) || value >= limit))
            return row;
    }
    return group->count;
}

static int check_group(const struct rows *group, void *context, struct error *err)
{
    struct check *check = context;
    const struct column_schema *columns = check->table->columns;
    for (size_t i = 0; i < MAX_COLUMNS && columns[i].column.name; i++) {
        if (columns[i].column.derive ||
            (columns[i].column.type == COLUMN_REAL && !columns[i].is_amount))
            continue;
        size_t row = first_bad_row(check, group, &columns[i]);
        if (row < group->count)
            return error_set(err, "row %zu of table '%s' has an impossible '%s'",
                             check->first + row, check->table->name, columns[i].column.name);
    }
    check->first += group->count;
    return 0;
}

int table_check(const struct pivot *pivot, const struct table_schema *table, struct error *err)
{
    return table_visit(pivot, table, check_group, &(struct check){pivot, table}, err);
}
