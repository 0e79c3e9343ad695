#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "view/simulation.h"
#include "view/timings.h"

enum {
    MOST_ROWS = 5,
    MOST_NOTES = 10,
    VALUE_WIDTH = 14,
    BAR_WIDTH = 50,
};

static void render_sweep(struct terminal *terminal, const struct pivot *pivot)
{
    double longest = 1;
    array_each (row, &pivot->sweeps)
        longest = fmax(longest, (double)row->last_node_ns);
    terminal_heading(
        terminal, path_of("By %s (the rest is of the first)", pivot->sweeps.items->setting).text);
    array_each (row, &pivot->sweeps) {
        terminal_put(terminal, STYLE_PLAIN, "   ");
        terminal_cell(terminal, STYLE_PLAIN, VALUE_WIDTH, row->value);
        terminal_cell(terminal, STYLE_PLAIN, VALUE_WIDTH,
                      row->last_node_ns < 0 ? "did not end"
                                            : show_seconds(seconds_of(row->last_node_ns)).text);
        for (int cell = 0; cell < BAR_WIDTH * (double)row->last_node_ns / longest; cell++)
            terminal_put(terminal, STYLE_ACCENT, "█");
        terminal_end_line(terminal);
    }
}

static void render_links(struct terminal *terminal, const struct sim_analysis *analysis)
{
    terminal_heading(terminal, path_of("The busiest of %zu links", analysis->links.count).text);
    terminal_row(terminal, STYLE_DIM,
                 (const char *[]){"", "load", "carried", "full for", "most flows", NULL});
    for (size_t i = 0; i < analysis->links.count && i < MOST_ROWS; i++) {
        const struct sim_link_row *link = analysis->links.items[i];
        terminal_row(terminal, STYLE_PLAIN,
                     (const char *[]){path_of("%s to %s", link->from, link->to).text,
                                      show_share(link_load(analysis, link)).text,
                                      show_bytes(link->bytes).text,
                                      show_seconds(seconds_of(link->full_ns)).text,
                                      show_count((double)link->most_flows).text, NULL});
    }
}

void simulation_render_notes(struct terminal *terminal, const struct run *run)
{
    static const char *const kinds[] = {NOTE_BLOCKED, NOTE_UNFAITHFUL, NOTE_WARNING, NOTE_NOTICE};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        size_t count = 0;
        array_each (note, &run->pivot.sim_notes) {
            if (!text_equal(note->kind, kinds[i]) || count++ >= MOST_NOTES)
                continue;
            terminal_put(terminal, STYLE_WARNING, " ! %s: ", kinds[i]);
            terminal_paragraph(terminal, "%s.", note->text);
        }
        if (count > MOST_NOTES)
            terminal_paragraph(terminal, "%zu more of the kind are in 'firn report --json'.",
                               count - MOST_NOTES);
    }
}

void simulation_render(struct terminal *terminal, const struct sim_analysis *analysis)
{
    double whole = analysis->last_node_seconds;
    terminal_put(terminal, STYLE_BOLD, "firn: ");
    terminal_paragraph(terminal, "`%s`, simulated: %s.", analysis->run->manifest.name,
                       analysis->outcome_text);
    if (analysis->replay_text)
        terminal_paragraph(terminal, "%s", analysis->replay_text);
    if (whole > 0 && quantity_known(analysis->computing))
        terminal_paragraph(terminal,
                           "Critical path, to rank %" PRId64
                           ": compute %s (%s), exposed communication %s (%s).",
                           analysis->critical_rank, show_seconds(analysis->computing.value).text,
                           show_share(analysis->computing.value / whole).text,
                           show_seconds(analysis->communicating.value).text,
                           show_share(analysis->communicating.value / whole).text);
    simulation_render_notes(terminal, analysis->run);
    array_each (doubt, &analysis->doubts) {
        terminal_put(terminal, STYLE_WARNING, " ! doubtful: ");
        terminal_paragraph(terminal, "`%s`; %s.", (*doubt)->name, (*doubt)->remedy);
    }
    if (analysis->run->pivot.sweeps.count)
        render_sweep(terminal, &analysis->run->pivot);
    if (analysis->findings.count)
        terminal_heading(terminal, "What to try");
    array_each (finding, &analysis->findings) {
        terminal_put(terminal, STYLE_ACCENT, "%2td. ", finding - analysis->findings.items + 1);
        terminal_paragraph(terminal, "%s", finding->text);
    }
    timings_render(terminal, "Collectives", &analysis->timings);
    if (analysis->links.count && analysis->seconds > 0)
        render_links(terminal, analysis);
    terminal_heading(terminal, "What this report does not say");
    array_each (gap, &analysis->gaps) {
        terminal_put(terminal, STYLE_PLAIN, " - ");
        terminal_paragraph(terminal, "%s", *gap);
    }
}
