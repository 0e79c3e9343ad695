#include "cli/present.h"

#include <unistd.h>

#include "cli/message.h"
#include "job/installed.h"
#include "view/page.h"
#include "view/simulation.h"
#include "view/summary.h"

int present_summary(struct terminal *summary, const struct run *run, const char *page,
                    const struct error *failure)
{
    summary_render_paths(summary, run->directory.text, path_exists(page) ? page : NULL);
    int status = print_result(summary);
    if (!failure)
        return status;
    say("%s; %s", failure->text,
        path_exists(page) ? "the page is the one written earlier"
                          : "copy the run to a place that you can write to");
    return path_exists(page) ? status : EXIT_FAILURE;
}

int present_simulation(const struct run *run, bool writes_page, bool as_json)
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
        struct terminal summary = terminal_for(STDOUT_FILENO);
        simulation_render(&summary, &analysis);
        status = present_summary(&summary, run, page.text, failed ? &err : NULL);
    }
    sim_analysis_free(&analysis);
    return status;
}
