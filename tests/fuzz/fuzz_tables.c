/* A stored run whose numbers have been changed: whatever passes the checks must be safe to report.
 */
#include "fuzz.h"

#include <string.h>

#include "reporting.h"
#include "run/schema.h"
#include "view/document/render.h"
#include "view/simulation.h"

struct edit {
    uint8_t table, column, row, shift;
    int8_t value;
};

/* A cell, and a value to exchange with it. */
struct change {
    const struct table_schema *table;
    size_t row, offset;
    union {
        int64_t number;
        double real;
        const char *text;
    } value;
    size_t rows_seen;
};

static void change_row(struct change *change, char *row)
{
    if (change->rows_seen++ != change->row)
        return;
    int64_t before;
    memcpy(&before, row + change->offset, sizeof before);
    memcpy(row + change->offset, &change->value, sizeof before);
    change->value.number = before;
}

static void change_point(struct point_row *point, void *change)
{
    change_row(change, (char *)point);
}

static int change_group(const struct rows *group, void *change, struct error *err)
{
    (void)err;
    for (size_t i = 0; i < group->count; i++)
        change_row(change, (char *)group->items + i * group->item_size);
    return 0;
}

/* A second call undoes the first. */
static void exchange(struct pivot *pivot, struct change *change)
{
    change->rows_seen = 0;
    if (change->table->is_packed)
        points_edit(&pivot->points, change_point, change);
    else
        table_visit(pivot, change->table, change_group, change, NULL);
}

static struct change change_for(const struct pivot *pivot, struct edit edit)
{
    const struct table_schema *table = table_next(NULL);
    for (int left = edit.table; left > 0; left--)
        table = table_next(table) ? table_next(table) : table_next(NULL);
    struct column columns[MAX_COLUMNS];
    const struct column *column = &columns[edit.column % table_columns(table, columns)];
    size_t count = table_count(pivot, table);
    struct change change = {table, count ? edit.row % count : 0, column->offset};
    int64_t number = (int64_t)((uint64_t)edit.value << edit.shift % 64);
    if (column->type == COLUMN_TEXT)
        change.value.text = edit.value ? "" : NULL;
    else if (column->type == COLUMN_REAL && edit.shift < 128)
        change.value.real = (double)number;
    else
        change.value.number = number;
    return change;
}

static bool passes_checks(const struct pivot *pivot)
{
    struct error err;
    each_table (table)
        if (table_check(pivot, table, &err) < 0)
            return false;
    return true;
}

static void report_on_simulation(const struct run *run)
{
    struct sim_analysis analysis;
    struct terminal terminal = terminal_for(STDERR_FILENO);
    struct error err;
    if (analyse_simulation(&analysis, run, &err) < 0)
        return;
    document_to_terminal(&terminal, simulation_document(&analysis));
    json_decref(simulation_json(&analysis, true));
    buffer_free(&terminal.text);
    sim_analysis_free(&analysis);
}

FUZZ(data, size)
{
    static const char *const names[] = {
        "format-1",           "format-1-parallel", "format-1-counted",
        "format-1-simulated", "format-2-phases",   "format-2-waits",
        "format-2-loops",     "format-2-gpu",      "format-2-imported"};
    static struct run runs[COUNT_OF(names)];
    if (!size)
        return 0;
    struct run *run = &runs[data[0] % COUNT_OF(names)];
    struct error err;
    if (!run->directory.text[0]) {
        open_stored(run, names[run - runs]);
        if (run_load_pivot(run, &err) < 0)
            abort();
    }
    struct change changes[8];
    size_t count = 0;
    for (; count < COUNT_OF(changes) && count < (size - 1) / sizeof(struct edit); count++) {
        changes[count] = change_for(&run->pivot, ((const struct edit *)(data + 1))[count]);
        exchange(&run->pivot, &changes[count]);
    }
    if (passes_checks(&run->pivot))
        (run->manifest.simulated ? report_on_simulation : report_on)(run);
    while (count--)
        exchange(&run->pivot, &changes[count]);
    return 0;
}
