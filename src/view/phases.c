#include "view/phases.h"

#include "base/memory.h"
#include "base/statistics.h"
#include "view/figures.h"

enum {
    MOST_PHASES = 8
};

double least_of_longest(const phase_list *phases, size_t count)
{
    if (phases->count <= count)
        return 0;
    double *seconds = memory_new(phases->count, sizeof *seconds);
    array_each (phase, phases)
        seconds[phase - phases->items] = phase->seconds.value;
    sort_values(seconds, phases->count);
    double least = seconds[phases->count - count];
    free(seconds);
    return least;
}

static void write_phase(struct doc_table *table, const struct phase_summary *phase)
{
    const struct cost *cost = phase->largest;
    struct doc_row *row =
        add_row(table, path_of("%*s%s", 2 * phase->depth, "", phase->name).text,
                show_count((double)phase->count).text, show_seconds(phase->seconds.value).text);
    row->weight = phase->seconds.value;
    if (!cost)
        return;
    add_cell(row, show_quantity(phase->largest_share).text);
    add_cell(row,
             path_of("%s%s%s", cost->activity ? cost->activity : "",
                     cost->activity && cost->name ? " under " : "", cost->name ? cost->name : "")
                 .text);
}

void write_phases(struct document *document, const phase_list *phases)
{
    static const struct doc_column columns[] = {
        {"phase", DOC_NAMES},        {"count", DOC_NUMBERS},
        {"wall time", DOC_NUMBERS},  {"of its CPU time", DOC_NUMBERS},
        {"largest cost", DOC_NAMES},
    };
    if (!phases->count)
        return;
    double least = least_of_longest(phases, MOST_PHASES);
    add_section(document, "Phases, for 'firn report --phase NAME'");
    struct doc_table *table = add_table_of(document, columns, COUNT_OF(columns));
    array_each (phase, phases)
        if (phase->seconds.value >= least && table->rows.count < MOST_PHASES)
            write_phase(table, phase);
    table->all_rows = phases->count;
}
