/* Takes a run through all that a report does with it. */
#ifndef FIRN_TESTS_FUZZ_REPORTING_H
#define FIRN_TESTS_FUZZ_REPORTING_H

#include <stdlib.h>
#include <unistd.h>

#include "view/document/render.h"
#include "view/json/report.h"
#include "view/summary.h"

static inline void open_stored(struct run *run, const char *name)
{
    struct error err;
    if (run_open(run, path_join(STORED_RUNS, name).text, &err) < 0)
        abort();
}

static inline void report_on(const struct run *run)
{
    struct analysis analysis;
    struct terminal terminal = terminal_for(STDERR_FILENO);
    analyse(&analysis, run);
    document_to_terminal(&terminal, summary_document(&analysis));
    json_decref(report_json_for_page(&analysis));
    buffer_free(&terminal.text);
    analysis_free(&analysis);
}

#endif
