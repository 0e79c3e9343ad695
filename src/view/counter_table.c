#include "view/counter_table.h"

#include <inttypes.h>

#include "base/unicode.h"
#include "base/units.h"

enum {
    WIDEST_NAME = 40
};

static struct path marked(struct quantity quantity)
{
    if (!quantity_known(quantity))
        return (struct path){""};
    return path_of("%s%s", quantity.reason ? "~" : "",
                   show_in_unit(quantity.value, unit_name(quantity.unit)).text);
}

static struct path with_rank(double value, enum unit unit, int64_t rank)
{
    return path_of("%s (%" PRId64 ")", show_in_unit(value, unit_name(unit)).text, rank);
}

static void render_row(struct terminal *terminal, const struct counter_summary *counter,
                       size_t width, bool parallel)
{
    enum unit unit = counter->total.unit;
    terminal_put(terminal, STYLE_PLAIN, " ");
    terminal_cell(terminal, STYLE_PLAIN, width, counter->name);
    if (!quantity_known(counter->total)) {
        terminal_put(terminal, STYLE_PLAIN, "  ");
        terminal_paragraph(terminal, "unavailable: %s", counter->total.reason);
        return;
    }
    terminal_put(terminal, STYLE_PLAIN, " %11s %13s", marked(counter->total).text,
                 counter->is_gauge ? "at its peak" : marked(counter->rate).text);
    if (parallel)
        terminal_put(terminal, STYLE_PLAIN, " %17s %10s %17s",
                     with_rank(counter->least, unit, counter->least_rank).text,
                     show_in_unit(counter->mean, unit_name(unit)).text,
                     with_rank(counter->most, unit, counter->most_rank).text);
    terminal_end_line(terminal);
}

void counter_table_render(struct terminal *terminal, const struct analysis *analysis)
{
    size_t width = sizeof "event";
    bool parallel = analysis->ranks.count > 1;
    const struct counter_summary *estimate = NULL;
    array_each (counter, &analysis->counters) {
        if (text_width(counter->name) > width)
            width =
                text_width(counter->name) < WIDEST_NAME ? text_width(counter->name) : WIDEST_NAME;
        if (!estimate && counter->total.quality == QUALITY_ESTIMATED)
            estimate = counter;
    }
    terminal_put(terminal, STYLE_DIM, " %-*s %11s %13s", (int)width, "event", "total", "rate");
    if (parallel)
        terminal_put(terminal, STYLE_DIM, " %17s %10s %17s", "least (rank)", "mean", "most (rank)");
    terminal_end_line(terminal);
    array_each (counter, &analysis->counters)
        render_row(terminal, counter, width, parallel);
    array_each (ratio, &analysis->ratios) {
        terminal_put(terminal, STYLE_PLAIN, " ");
        terminal_paragraph(terminal, "%s: %s%.3g", ratio->name, ratio->value.reason ? "~" : "",
                           ratio->value.value);
    }
    if (estimate) {
        terminal_put(terminal, STYLE_WARNING, " ~ ");
        terminal_paragraph(terminal, "estimated; for `%s`, %s.", estimate->name,
                           estimate->total.reason);
    }
}
