#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "cli/command.h"
#include "cli/message.h"
#include "monitor/annotation_lane.h"
#include "monitor/spool.h"
#include "process/scheduler.h"
#include "sensors/job_id.h"

static int read_mark(struct mark *mark, const struct invocation *invocation, struct error *err)
{
    const char *merit = option_value(invocation, "fom"), *pushed = option_value(invocation, "push");
    const char *text = merit ? merit : pushed ? pushed : invocation->operands[0];
    int ends =
        (option_value(invocation, "end") != NULL) + (option_value(invocation, "pop") != NULL);
    if ((merit != NULL) + (pushed != NULL) + invocation->operand_count + ends != 1)
        return error_set(
            err, "give one of: a phase's name, --push NAME, --pop, --end, --fom NAME=VALUE");
    const char *equals = merit ? strrchr(merit, '=') : NULL;
    char *end = NULL;
    mark->value = equals ? strtod(equals + 1, &end) : NAN;
    if (merit &&
        (!equals || equals == merit || end == equals + 1 || *end || !isfinite(mark->value)))
        return error_set(err, "--fom: '%s' is not NAME=NUMBER, as in steps_per_second=12.5", merit);
    snprintf(mark->text, sizeof mark->text, "%.*s",
             equals ? (int)(equals - merit) : MARK_TEXT_BYTES, text ? text : "");
    return 0;
}

/* The nudge is for sensors that began to listen, and read the spool, between the two attempts. */
static bool tell_run(const char *run, const struct mark *mark)
{
    if (marks_send(run, mark))
        return true;
    signal(SIGXFSZ, SIG_IGN); /* a limit on file size must not fail the script */
    bool is_spooled = spool_add(run, mark);
    marks_nudge(run);
    return is_spooled;
}

static enum annotation_step step_of(const struct invocation *invocation)
{
    if (option_value(invocation, "push"))
        return ANNOTATION_PUSH;
    return option_value(invocation, "pop") ? ANNOTATION_POP : ANNOTATION_REPLACE;
}

/* A script must run alike with firn around it and without, so nobody need be listening. */
static int annotate(struct invocation *invocation)
{
    struct mark mark = {0};
    struct error err;
    if (read_mark(&mark, invocation, &err) < 0)
        return command_misused(invocation->command, &err);
    const char *run = environment_find(NULL, RUN_VARIABLE);
    snprintf(mark.jobid, sizeof mark.jobid, "%s", job_of_environment(NULL).id);
    bool reached_agent = mark_is_phase(&mark) && annotation_lane_step(step_of(invocation), &mark),
         is_refused = mark_is_phase(&mark) && annotation_lane_is_refused();
    bool reached_run = run && tell_run(run, &mark),
         reached_monitor = *mark.jobid && marks_send(NULL, &mark);
    if (!reached_agent && !reached_run && !reached_monitor && !invocation->settings.quiet)
        say("nothing is marked: %s",
            run                    ? "the run is over, or its directory cannot be written to"
            : *mark.jobid          ? "neither 'firn run' nor 'firn monitor' watches this job"
            : mark_is_phase(&mark) ? "this is neither under 'firn run' nor in a scheduler's job"
                                   : "this is neither a run with sensors nor a scheduler's job");
    else if (is_refused && !invocation->settings.quiet)
        say("no sample will carry this phase: this process has another user or fewer rights than "
            "firn");
    return EXIT_SUCCESS;
}

const struct command annotate_command = {
    .name = "annotate",
    .operands = "[TEXT]",
    .purpose =
        "Name the phase that begins now, or tell a figure of merit, in the enclosing run or job",
    .example = "firn annotate 'write output'",
    .options =
        {
            {"fom", 0, "NAME=VALUE", "a figure of merit, in place of a phase"},
            {"push", 0, "NAME", "begin a phase inside those that are open"},
            {"pop", 0, NULL, "end the phase that was pushed last"},
            {"end", 0, NULL, "end all open phases, and begin none"},
            {"quiet", 'q', NULL, "say nothing if nobody listens", "quiet", "true"},
        },
    .most_operands = 1,
    .runs_within_job = true,
    .run = annotate,
};
