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

struct undo {
    void *cell;
    char before[8];
};

static struct undo apply(struct pivot *pivot, struct edit edit)
{
    const struct table_schema *table = table_next(NULL);
    for (int left = edit.table; left > 0; left--)
        table = table_next(table) ? table_next(table) : table_next(NULL);
    struct column columns[MAX_COLUMNS];
    const struct column *column = &columns[edit.column % table_columns(table, columns)];
    struct rows rows = table_rows(pivot, table);
    if (!rows.count)
        return (struct undo){0};
    void *cell = (char *)rows.items + edit.row % rows.count * rows.item_size + column->offset;
    struct undo undo = {cell};
    memcpy(undo.before, cell, sizeof undo.before);
    int64_t number = (int64_t)((uint64_t)edit.value << edit.shift % 64);
    if (column->type == COLUMN_TEXT)
        *(const char **)cell = edit.value ? "" : NULL;
    else if (column->type == COLUMN_REAL && edit.shift < 128)
        *(double *)cell = (double)number;
    else
        memcpy(cell, &number, sizeof number);
    return undo;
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
    static const char *const names[] = {"format-1", "format-1-parallel", "format-1-counted",
                                        "format-1-simulated"};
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
    struct undo undos[8];
    size_t count = 0;
    for (; count < COUNT_OF(undos) && count < (size - 1) / sizeof(struct edit); count++)
        undos[count] = apply(&run->pivot, ((const struct edit *)(data + 1))[count]);
    if (passes_checks(&run->pivot))
        (run->manifest.simulated ? report_on_simulation : report_on)(run);
    while (count--)
        if (undos[count].cell)
            memcpy(undos[count].cell, undos[count].before, sizeof undos->before);
    return 0;
}
