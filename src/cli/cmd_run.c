#include <unistd.h>

#include "cli/command.h"
#include "cli/config.h"
#include "cli/message.h"
#include "cli/present.h"
#include "job/installed.h"
#include "job/launch/job.h"
#include "process/signals.h"
#include "view/document/render.h"
#include "view/page.h"
#include "view/summary.h"

static void tell_degradations(const struct run *run, size_t first)
{
    struct terminal terminal = terminal_for(STDERR_FILENO);
    for (size_t i = first; i < run->manifest.degradations.count; i++) {
        terminal_put(&terminal, STYLE_WARNING, "firn: ");
        terminal_paragraph(&terminal, "%s",
                           describe_degradation(&run->manifest.degradations.items[i]).text);
    }
    terminal_flush(&terminal, STDERR_FILENO);
}

static void announce(const struct run *run, size_t told, const struct settings *settings)
{
    if (!settings->quiet)
        tell_degradations(run, told);
}

static void tell_early_leave(const struct run *run, const struct settings *settings)
{
    if (!settings->quiet)
        say("if the launcher now ends the job, 'firn report %s' gives its summary",
            run->directory.text);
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
    if (!settings->quiet) {
        struct terminal terminal = terminal_for(STDERR_FILENO);
        terminal_end_line(&terminal);
        document_to_terminal(&terminal, summary_document(&analysis));
        put_run_paths(&terminal, stored ? run->directory.text : NULL, has_page ? page.text : NULL);
        terminal_flush(&terminal, STDERR_FILENO);
    } else if (settings->strict) {
        tell_degradations(run, 0);
    }
    analysis_free(&analysis);
}

static int run_job(struct job_request request)
{
    request.calibrating = request.settings->quiet ? NULL : tell_calibration;
    request.measuring_link = request.settings->quiet ? NULL : tell_ping_pong;
    request.announce = announce;
    request.present = present;
    request.left_early = tell_early_leave;
    struct error err;
    struct job_outcome outcome = job_run(&request, &err);
    if (err.text[0])
        say("%s", err.text);
    if (outcome.signal)
        signals_die_by(outcome.signal);
    return outcome.exit_status;
}

static int run_application(struct invocation *invocation)
{
    return run_job((struct job_request){&invocation->settings, invocation->operands,
                                        option_value(invocation, "output")});
}

/* The lead has read the configuration, and has recorded it in the run. */
int rank_invoke(char **words)
{
    struct run lead = {0};
    struct settings settings;
    struct error ignored; /* the job meets it again, and tells */
    run_open(&lead, words[0], &ignored);
    config_of_run(&settings, &lead.manifest);
    run_free(&lead);
    int status = run_job((struct job_request){&settings, words + 1, .lead_run = words[0]});
    config_free(&settings);
    return status;
}

const struct command run_command = {
    .name = "run",
    .operands = "-- COMMAND...",
    .purpose = "Profile a command, print a summary and write a report",
    .example = "firn run --name baseline -- mpirun -n 8 ./solver input.dat",
    .options =
        {
            {"output", 'o', "DIR",
             "the run directory: new or empty (default: a new one in .firn/)"},
            {"name", 0, "NAME", "the run's name (default: the program's)", "name"},
            {"frequency", 0, "HZ",
             "samples per second of CPU time (default: 1000, 250 with the timer, thinning out)",
             "sampling.frequency"},
            {"sampler", 0, "WHICH", "auto, perf or timer (default: auto)", "sampling.sampler"},
            {"delay", 0, "SECONDS", "begin to sample so long after the launch", "sampling.delay"},
            {"duration", 0, "SECONDS",
             "sample for so long, and let the job run on (default: to its end)",
             "sampling.duration"},
            {"event", 'e', "EVENTS", "also count these over time; see 'firn events'",
             "counters.events", .joiner = ","},
            {"interval", 0, "SECONDS",
             "between two readings of the counters (default: 0.25, growing)", "counters.interval"},
            {"count-flops", 0, NULL,
             "FLOP/s for any loop, by running a few percent of it in a counted copy", "count_flops",
             "true"},
            {"no-mpi", 0, NULL, "do not preload the layer that counts MPI calls", "counters.mpi",
             "false"},
            {"trace", 0, NULL, "record every MPI call, for 'firn simulate RUN'", "trace", "true"},
            {"no-sensors", 0, NULL, "do not read the nodes' and GPUs' sensors", "sensors.enabled",
             "false"},
            {"push-url", 0, "URL", "also push their readings to this VictoriaMetrics",
             "sensors.push_url"},
            {"no-source", 0, NULL, "store no source text in the run", "source", "false"},
            {"source-map", 0, "OLD=NEW",
             "look under NEW for sources that were built under OLD; repeatable"},
            {"no-calibrate", 0, NULL, "do not measure a new machine's ceilings first", "calibrate",
             "false"},
            {"strict", 0, NULL, "exit with 121 if the run has a degradation", "strict", "true"},
            {"quiet", 'q', NULL, "print nothing but errors", "quiet", "true"},
        },
    .least_operands = 1,
    .wraps_command = true,
    .returns_its_status = true,
    .run = run_application,
};
