#include "cli/present.h"

#include <unistd.h>

#include "cli/message.h"
#include "job/installed.h"
#include "view/document/render.h"
#include "view/page.h"
#include "view/simulation.h"
#include "view/summary.h"

static void put_path(struct terminal *terminal, const char *label, const char *path)
{
    if (!path)
        return;
    terminal_put(terminal, STYLE_BOLD, "%-8s", label);
    terminal_put(terminal, STYLE_PLAIN, "%s", path);
    terminal_end_line(terminal);
}

void put_summary(struct terminal *terminal, struct document *summary, enum summary_length length,
                 const char *run, const char *page)
{
    const size_t closing_lines = 4;
    bool is_cut = false;
    if (length == SUMMARY_FULL)
        document_to_terminal(terminal, summary);
    else
        is_cut = document_to_screen(terminal, summary, SCREEN_LINES - closing_lines);
    terminal_end_line(terminal);
    put_path(terminal, "More:", is_cut ? "firn report --full" : NULL);
    put_path(terminal, "Run:", run);
    put_path(terminal, "Report:", page);
}

/* `failure` tells why the page could not be written, or is NULL. */
static int present_summary(struct document *summary, enum summary_length length,
                           const struct run *run, const char *page, const struct error *failure)
{
    struct terminal terminal = terminal_for(STDOUT_FILENO);
    put_summary(&terminal, summary, length, run->directory.text, path_exists(page) ? page : NULL);
    int status = print_result(&terminal);
    if (!failure)
        return status;
    say("%s; %s", failure->text,
        path_exists(page) ? "the page is the one written earlier"
                          : "copy the run to a place that you can write to");
    return path_exists(page) ? status : EXIT_FAILURE;
}

int present_analysis(const struct analysis *analysis, const char *page_name,
                     enum summary_length length)
{
    const struct run *run = analysis->run;
    struct path page = path_join(run->directory.text, page_name);
    struct error err;
    bool failed = !run_is_degraded(run, DEGRADED_REPORT_UNAVAILABLE) &&
                  page_write(analysis, installed_directory().text, page.text, &err) < 0;
    if (length == SUMMARY_NONE)
        return failed ? fail(&err, EXIT_FAILURE) : EXIT_SUCCESS;
    return present_summary(summary_document(analysis), length, run, page.text,
                           failed ? &err : NULL);
}

int present_simulation(const struct run *run, bool writes_page, bool as_json,
                       enum summary_length length)
{
    struct sim_analysis analysis;
    struct error err;
    if (analyse_simulation(&analysis, run, &err) < 0)
        return fail(&err, EXIT_FAILURE);
    struct path page = path_join(run->directory.text, "report.html");
    bool failed = writes_page && !run_is_degraded(run, DEGRADED_REPORT_UNAVAILABLE) &&
                  page_write_simulation(&analysis, installed_directory().text, page.text, &err) < 0;
    int status;
    if (as_json) {
        status = print_json(simulation_json(&analysis, false));
        status = failed ? fail(&err, EXIT_FAILURE) : status;
    } else {
        status = present_summary(simulation_document(&analysis), length, run, page.text,
                                 failed ? &err : NULL);
    }
    sim_analysis_free(&analysis);
    return status;
}
