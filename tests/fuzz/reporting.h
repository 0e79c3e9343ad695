/* Takes a run through all that a report does with it. */
#ifndef FIRN_TESTS_FUZZ_REPORTING_H
#define FIRN_TESTS_FUZZ_REPORTING_H

#include <stdlib.h>
#include <unistd.h>

#include "view/document/render.h"
#include "view/json/report.h"
#include "view/parts.h"
#include "view/summary.h"

static inline void open_stored(struct run *run, const char *name)
{
    struct error err;
    if (run_open(run, path_join(STORED_RUNS, name).text, &err) < 0)
        abort();
}

static inline void report_on_part(const struct run *run, struct selection selection)
{
    struct analysis analysis;
    struct error err;
    if (analyse_part(&analysis, run, &selection, &err) < 0)
        return;
    struct terminal terminal = terminal_for(STDERR_FILENO);
    document_to_screen(&terminal, summary_document(&analysis), SCREEN_LINES / 2);
    json_decref(parts_json(&analysis));
    json_decref(report_json_for_page(&analysis));
    buffer_free(&terminal.text);
    analysis_free(&analysis);
}

static inline void report_on(const struct run *run)
{
    report_on_part(run, (struct selection){0});
    report_on_part(run, (struct selection){.ranks = "0",
                                           .has_from = true,
                                           .has_to = true,
                                           .from_seconds = 0.3,
                                           .to_seconds = 1.1});
    if (run->pivot.spans.count)
        report_on_part(run, (struct selection){
                                .phase = run->pivot.spans.items[run->pivot.spans.count / 2].name});
}

#endif
