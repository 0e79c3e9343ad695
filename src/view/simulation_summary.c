#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "view/simulation.h"
#include "view/timings.h"
#include "view/worth.h"

enum {
    MOST_ROWS = 5,
    MOST_NOTES = 10,
    BAR_WIDTH = 30,
};

static void write_sweep(struct document *document, const struct pivot *pivot)
{
    double longest = 1;
    array_each (row, &pivot->sweeps)
        longest = fmax(longest, (double)row->last_node_ns);
    const char *setting = pivot->sweeps.items->setting;
    const struct doc_column columns[] = {
        {setting, DOC_NAMES}, {"time", DOC_NUMBERS}, {"", DOC_TEXTS}};
    add_section(document, "Time by %s; all else here is for %s", setting,
                pivot->sweeps.items->value);
    struct doc_table *table = add_table_of(document, columns, COUNT_OF(columns));
    table->is_self_evident = true;
    array_each (sweep, &pivot->sweeps) {
        struct doc_row *row =
            add_row(table, sweep->value,
                    sweep->last_node_ns < 0 ? "did not end"
                                            : show_seconds(seconds_of(sweep->last_node_ns)).text);
        add_bar(row, (double)sweep->last_node_ns / longest, BAR_WIDTH);
    }
}

static void write_links(struct document *document, const struct sim_analysis *analysis)
{
    add_section(document, "The busiest links");
    struct doc_table *table = add_table(document, "|load|carried|full for|most flows", 1);
    for (size_t i = 0; i < analysis->links.count && i < MOST_ROWS; i++) {
        const struct sim_link_row *link = analysis->links.items[i];
        add_row(table, path_of("%s to %s", link->from, link->to).text,
                show_share(link_load(analysis, link)).text, show_bytes(link->bytes).text,
                show_seconds(seconds_of(link->full_ns)).text,
                show_count((double)link->most_flows).text);
    }
    table->all_rows = analysis->links.count;
}

void write_simulation_notes(struct document *document, const struct run *run)
{
    static const char *const kinds[] = {NOTE_BLOCKED, NOTE_UNFAITHFUL, NOTE_WARNING, NOTE_NOTICE};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        size_t count = 0;
        array_each (note, &run->pivot.sim_notes)
            if (text_equal(note->kind, kinds[i]) && count++ < MOST_NOTES)
                add_warning(document, kinds[i], "%s.", note->text);
        if (count > MOST_NOTES)
            add_sentence(document, "%zu more of the kind are in 'firn report --json'.",
                         count - MOST_NOTES);
    }
}

struct document *simulation_document(const struct sim_analysis *analysis)
{
    double whole = analysis->last_node_seconds;
    struct document *document =
        document_new(path_of("Simulation %s", analysis->run->manifest.name).text);
    document->quotes_names = true;
    add_sentence(document, "`%s`, simulated: %s.", analysis->run->manifest.name,
                 analysis->outcome_text);
    if (analysis->replay_text)
        add_sentence(document, "%s", analysis->replay_text);
    if (whole > 0 && quantity_known(analysis->computing))
        add_sentence(document,
                     "Critical path, to rank %" PRId64
                     ": %s %s (%s), exposed communication %s (%s).",
                     analysis->critical_rank,
                     analysis->replay && analysis->replay->is_timeline ? "the host and its kernels"
                                                                       : "compute",
                     show_seconds(analysis->computing.value).text,
                     show_share(analysis->computing.value / whole).text,
                     show_seconds(analysis->communicating.value).text,
                     show_share(analysis->communicating.value / whole).text);
    write_simulation_notes(document, analysis->run);
    array_each (doubt, &analysis->doubts)
        add_warning(document, "doubtful", "`%s`; %s.", (*doubt)->name, (*doubt)->remedy);
    if (analysis->run->pivot.sweeps.count)
        write_sweep(document, &analysis->run->pivot);
    if (analysis->findings.count)
        add_section(document, "What to try");
    array_each (finding, &analysis->findings)
        add_numbered_item(document, "%s", finding->text);
    document->worth = WORTH_MAIN_TABLE;
    write_timings(document, "Collectives", &analysis->timings);
    if (analysis->links.count && analysis->seconds > 0)
        write_links(document, analysis);
    document->worth = INFINITY;
    add_section(document, "What this report does not say");
    array_each (gap, &analysis->gaps)
        add_item(document, "%s", *gap);
    return document;
}
