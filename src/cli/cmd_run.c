#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/config.h"
#include "cli/job_messages.h"
#include "cli/job_options.h"
#include "cli/message.h"
#include "job/launch/launch_line.h"
#include "job/launch/script.h"
#include "job/launch/torchrun.h"
#include "process/child.h"
#include "process/signals.h"

static int run_job(struct job_request request)
{
    request = with_messages(request);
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
    const char *step =
        text_starts_with(*words, STEP_OPTION) && words[2] ? *words++ + strlen(STEP_OPTION) : NULL;
    struct run lead = {0};
    struct settings settings;
    struct error ignored; /* the job meets it again, and tells */
    run_open(&lead, words[0], &ignored);
    config_of_run(&settings, &lead.manifest);
    if (step)
        config_age(&settings,
                   seconds_of(clock_ns(CLOCK_REALTIME)) - lead.manifest.launch.script_began);
    run_free(&lead);
    char *python = text_equal(words[1], LAUNCHERS_PYTHON) ? torchrun_python() : NULL;
    words[1] = python ? python : words[1];
    int status =
        run_job((struct job_request){&settings, words + 1, .lead_run = words[0], .step = step});
    free(python);
    config_free(&settings);
    return status;
}

/* The first word is the launcher's file, and the rest are its own. */
int step_invoke(char **words)
{
    struct run run = {0};
    struct settings settings;
    const char **line = NULL;
    if (step_open_run(&run)) {
        config_of_run(&settings, &run.manifest);
        line = step_begin(&run, &settings, words + 1);
    }
    script_leave();
    execv(words[0], line ? (char **)line : words + 1);
    say("cannot run '%s': %s", words[0], strerror(errno));
    return EXIT_NOT_EXECUTABLE;
}

const struct command run_command = {
    .name = "run",
    .operands = "-- COMMAND...",
    .purpose = "Profile a command, print a summary and write a report",
    .example = "firn run --name baseline -- mpirun -n 8 ./solver input.dat",
    .options =
        {
            {OPTION_OUTPUT},
            {OPTION_NAME},
            {OPTION_FREQUENCY},
            {OPTION_SAMPLER},
            {"delay", 0, "SECONDS", "begin to sample so long after the launch", "sampling.delay"},
            {"duration", 0, "SECONDS",
             "sample for so long, and let the job run on (default: to its end)",
             "sampling.duration"},
            {"event", 'e', "EVENTS", "also count these over time; see 'firn events'",
             "counters.events", .joiner = ","},
            {OPTION_INTERVAL},
            {"count-flops", 0, NULL,
             "FLOP/s for any loop, by running a few percent of it in a counted copy", "count_flops",
             "true"},
            {"no-mpi", 0, NULL, "do not preload the layer that counts MPI calls", "counters.mpi",
             "false"},
            {"trace", 0, NULL, "record every MPI call, for 'firn simulate RUN'", "trace", "true"},
            {"gpu", 0, NULL, "trace CUDA's kernels and copies, and NCCL's calls", "gpu.enabled",
             "true"},
            {"no-gpu", 0, NULL, "do not (the default)", "gpu.enabled", "false"},
            {OPTION_NO_SENSORS},
            {"push-url", 0, "URL", "also push their readings to this VictoriaMetrics",
             "sensors.push_url"},
            {OPTION_NO_SOURCE},
            {OPTION_SOURCE_MAP},
            {"no-calibrate", 0, NULL, "do not measure a new machine's ceilings first", "calibrate",
             "false"},
            {OPTION_STRICT},
            {OPTION_QUIET},
        },
    .least_operands = 1,
    .wraps_command = true,
    .returns_its_status = true,
    .run = run_application,
};
