#include "view/counter_table.h"

#include <inttypes.h>

#include "view/figures.h"

static struct path with_rank(double value, enum unit unit, int64_t rank)
{
    return path_of("%s (%" PRId64 ")", show_in_unit(value, unit_name(unit)).text, rank);
}

static void write_counter(struct doc_table *table, const struct counter_summary *counter,
                          bool is_parallel)
{
    enum unit unit = counter->total.unit;
    struct doc_row *row = add_row(table, counter->name);
    if (!quantity_known(counter->total)) {
        set_note(row, path_of("unavailable: %s", counter->total.reason).text);
        return;
    }
    add_cell(row, show_quantity(counter->total).text);
    add_cell(row, counter->is_gauge ? "at its peak" : show_quantity(counter->rate).text);
    if (!is_parallel)
        return;
    add_cell(row, with_rank(counter->least, unit, counter->least_rank).text);
    add_cell(row, show_in_unit(counter->mean, unit_name(unit)).text);
    add_cell(row, with_rank(counter->most, unit, counter->most_rank).text);
}

void write_counter_table(struct document *document, const struct analysis *analysis)
{
    bool is_parallel = analysis->profile.region.rank_count > 1;
    struct doc_table *table = add_table(
        document,
        is_parallel ? "event|total|rate|least (rank)|mean|most (rank)" : "event|total|rate", 1);
    table->columns.items->kind = DOC_TEXTS; /* events often differ only in their ends */
    const struct counter_summary *estimate = NULL;
    array_each (counter, &analysis->counters) {
        write_counter(table, counter, is_parallel);
        if (!estimate && counter->total.quality == QUALITY_ESTIMATED)
            estimate = counter;
    }
    array_each (ratio, &analysis->ratios)
        add_sentence(document, "%s: %s%.3g", ratio->name, ratio->value.reason ? "~" : "",
                     ratio->value.value);
    if (estimate)
        add_estimate_note(document, "estimated; for `%s`, %s.", estimate->name,
                          estimate->total.reason);
}
