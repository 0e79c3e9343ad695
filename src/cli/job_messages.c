#include "cli/job_messages.h"

#include <unistd.h>

#include "cli/message.h"
#include "cli/present.h"
#include "job/installed.h"
#include "view/document/render.h"
#include "view/page.h"
#include "view/summary.h"

static void tell(struct terminal *terminal, const char *text)
{
    terminal_put(terminal, STYLE_WARNING, "firn: ");
    terminal_paragraph(terminal, "%s", text);
}

/* The summary has the remedies, but a run without a directory may have no summary. */
static void announce(const struct run *run, size_t told, const struct settings *settings)
{
    struct terminal terminal = terminal_for(STDERR_FILENO);
    terminal.width = terminal.width ? terminal.width : SCREEN_COLUMNS;
    for (size_t i = told; !settings->quiet && i < run->manifest.degradations.count; i++) {
        struct degradation *degradation = &run->manifest.degradations.items[i];
        if (*run->directory.text) {
            tell(&terminal, path_of("`%s`: %s.", degradation->name, degradation->reason).text);
            degradation->announced = degradation->reason;
        } else {
            tell(&terminal, describe_degradation(degradation).text);
        }
    }
    terminal_flush(&terminal, STDERR_FILENO);
}

static void tell_early_leave(const struct run *run, const struct settings *settings)
{
    if (!settings->quiet)
        say("if the launcher now ends the job, 'firn report %s' gives its summary",
            run->directory.text);
}

static void tell_handover(const struct run *run, const struct settings *settings)
{
    if (!settings->quiet)
        say("the node that ends last prints the summary of '%s'", run->directory.text);
}

static void tell_calibration(void)
{
    say("measuring this machine's ceilings, once, for a few seconds (--no-calibrate skips this)");
}

static void tell_ping_pong(void)
{
    say("measuring the link between the ranks, once, with a short ping-pong");
}

static void present(struct run *run, const struct settings *settings, bool stored)
{
    struct analysis analysis;
    struct error err;
    analyse(&analysis, run);
    struct path page = path_join(run->directory.text, "report.html");
    bool has_page = stored && !run_is_degraded(run, DEGRADED_REPORT_UNAVAILABLE);
    if (has_page && page_write(&analysis, installed_directory().text, page.text, &err) < 0) {
        analysis_free(&analysis); /* it borrows the list of degradations */
        run_degrade(run, DEGRADED_RECORDING_STOPPED, "%s", err.text);
        analyse(&analysis, run);
        has_page = false;
    }
    struct terminal terminal = terminal_for(STDERR_FILENO);
    if (!settings->quiet) {
        terminal_end_line(&terminal);
        put_summary(&terminal, closing_summary_document(&analysis),
                    stored ? SUMMARY_SCREEN : SUMMARY_FULL, stored ? run->directory.text : NULL,
                    has_page ? page.text : NULL);
    } else if (settings->strict) {
        array_each (degradation, &run->manifest.degradations)
            tell(&terminal, describe_degradation(degradation).text);
    }
    terminal_flush(&terminal, STDERR_FILENO);
    analysis_free(&analysis);
}

struct job_request with_messages(struct job_request request)
{
    request.calibrating = request.settings->quiet ? NULL : tell_calibration;
    request.measuring_link = request.settings->quiet ? NULL : tell_ping_pong;
    request.announce = announce;
    request.present = present;
    request.left_to_others = tell_handover;
    request.left_early = tell_early_leave;
    return request;
}
