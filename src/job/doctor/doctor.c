#include "job/doctor/doctor.h"

#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "job/installed.h"
#include "job/launch/agent_client.h"
#include "job/launch/provenance.h"
#include "machine/describe.h"
#include "process/child.h"
#include "process/signals.h"
#include "ptrace/sampler.h"

void diagnosis_add(struct diagnosis *diagnosis, const char *name, enum verdict verdict,
                   const char *remedy, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    *array_push(&diagnosis->checks) =
        (struct check){name, verdict, pool_vprintf(&diagnosis->strings, format, args), remedy};
    va_end(args);
}

void diagnosis_free(struct diagnosis *diagnosis)
{
    array_free(&diagnosis->checks);
    pool_free(&diagnosis->strings);
}

static int sample_a_shell(struct agent_orders *orders, struct error *no_ptrace, struct error *err)
{
    char *const argv[] = {(char[]){"sh"}, (char[]){"-c"}, (char[]){":"}, NULL};
    struct child child;
    struct helper agent = {0};
    struct buffer environment = {0};
    struct agent_report report = {0};
    if (child_hold(&child, "/bin/sh", argv, err) < 0)
        return -1;
    orders->pid = child.pid;
    orders->reach = no_ptrace ? ptrace_check(child.pid, no_ptrace) : REACH_NOTHING;
    orders->preloads_timer = no_ptrace && orders->reach < REACH_STOPS;
    int result = agent_start(&agent, orders, &environment, err);
    agent_note_launch(&agent, now_ns());
    if (result < 0) {
        child_abandon(&child);
    } else if (child_release(&child, &environment, NULL, err) != 0) {
        result = -1;
    } else {
        agent_sample_until_exit(orders, &environment, &(struct witnesses){0}, NULL);
        waitpid(child.pid, NULL, 0);
        if (!agent_finish(&agent, &(struct accounts){0}, &report) || report.processes == 0)
            result = error_set(err, "it started, but did not see a test process");
    }
    helper_stop(&agent);
    buffer_free(&environment);
    return result;
}

/* `no_ptrace` is NULL unless the sampler is the timer. */
static int try_sampler(const char *sampler, const struct settings *settings,
                       struct error *no_ptrace, struct error *err)
{
    struct path directory = temporary_directory(err);
    if (!directory.text[0])
        return -1;
    struct agent_orders orders = {
        .frequency_hz = (int64_t)settings->frequency_hz,
        .most_events = (int64_t)settings->most_events,
        .journal = path_join(directory.text, "journal"),
    };
    snprintf(orders.sampler, sizeof orders.sampler, "%s", sampler);
    int result = sample_a_shell(&orders, no_ptrace, err);
    unlink(orders.journal.text);
    rmdir(directory.text);
    return result;
}

static void check_samplers(struct diagnosis *diagnosis, const struct settings *settings)
{
    struct error no_perf, no_timer, no_ptrace = {""};
    signals_take_over();
    bool perf = try_sampler("perf", settings, NULL, &no_perf) == 0;
    bool timer = try_sampler("timer", settings, &no_ptrace, &no_timer) == 0;
    signals_restore();
    diagnosis->sampler = "none";
    if (timer && !text_equal(settings->sampler, "perf"))
        diagnosis->sampler = "timer";
    if (perf && !text_equal(settings->sampler, "timer"))
        diagnosis->sampler = "perf";

    enum verdict lacking =
        text_equal(diagnosis->sampler, "none") ? VERDICT_FAILED : VERDICT_LIMITED;
    diagnosis_add(diagnosis, "perf", perf ? VERDICT_OK : lacking,
                  perf ? NULL : degradation_of(DEGRADED_PERF_UNAVAILABLE, "").remedy, "%s",
                  perf ? "perf events followed a test process" : no_perf.text);
    diagnosis->preloads_timer = no_ptrace.text[0];
    if (!timer)
        diagnosis_add(diagnosis, "timer", lacking, "install firn again, whole", "%s",
                      no_timer.text);
    else if (diagnosis->preloads_timer)
        diagnosis_add(diagnosis, "timer", perf ? VERDICT_OK : VERDICT_LIMITED,
                      perf ? NULL : "allow perf events, or on x86-64 ptrace",
                      "%s, so it is preloaded, and fires on the kernel's tick", no_ptrace.text);
    else
        diagnosis_add(diagnosis, "timer", VERDICT_OK, NULL, "ptrace stopped a test process");
}

static void check_machine(struct diagnosis *diagnosis)
{
    struct machine machine;
    machine_describe(&machine, &diagnosis->strings);
    if (!machine.threads) {
        diagnosis_add(diagnosis, "machine", VERDICT_LIMITED, "mount /sys",
                      "its topology cannot be read");
        return;
    }
    struct path quota = machine.cpu_quota > 0
                            ? path_of(", under a quota of %.3g", machine.cpu_quota)
                            : path_of("%s", "");
    int64_t memory = machine.memory_limit_bytes ? machine.memory_limit_bytes : machine.memory_bytes;
    diagnosis_add(diagnosis, "machine", VERDICT_OK, NULL, "%s: %d of %d CPUs%s, %s of memory",
                  machine.cpu_name ? machine.cpu_name : machine.architecture,
                  (int)machine.allowed_threads, (int)machine.threads, quota.text,
                  show_bytes((double)memory).text);
}

/* Writes in runs_dir, or in the nearest directory above it that exists. */
static void check_runs_dir(struct diagnosis *diagnosis, const char *runs_dir)
{
    struct path directory = path_of("%s", runs_dir);
    while (!path_exists(directory.text) &&
           !text_equal(directory.text, path_parent(directory.text).text))
        directory = path_parent(directory.text);
    struct path probe = path_join(directory.text, ".firn-doctor-XXXXXX");
    struct error err;
    if (mkdtemp(probe.text) && rmdir(probe.text) == 0) {
        diagnosis_add(diagnosis, "runs_dir", VERDICT_OK, NULL, "runs go to '%s'", runs_dir);
    } else {
        error_errno(&err, "cannot write in '%s'", directory.text);
        diagnosis_add(diagnosis, "runs_dir", VERDICT_LIMITED,
                      "set runs_dir in firn.toml, or pass -o", "%s", err.text);
    }
}

static void check_page(struct diagnosis *diagnosis)
{
    if (path_exists(installed_path(FILE_PAGE).text))
        diagnosis_add(diagnosis, "page", VERDICT_OK, NULL, "the report page is installed");
    else
        diagnosis_add(diagnosis, "page", VERDICT_LIMITED,
                      degradation_of(DEGRADED_REPORT_UNAVAILABLE, "").remedy, "'%s' is missing",
                      installed_path(FILE_PAGE).text);
}

static void check_git(struct diagnosis *diagnosis, const struct settings *settings)
{
    struct provenance provenance = {0};
    struct error err;
    if (!settings->repository)
        return;
    if (provenance_ask_git(&provenance, settings, &diagnosis->strings, &err) == 0)
        diagnosis_add(diagnosis, "git", VERDICT_OK, NULL, "runs record the commit of '%s'",
                      settings->repository);
    else
        diagnosis_add(diagnosis, "git", VERDICT_LIMITED,
                      "make 'git status' work here, or set tools.git",
                      "%s, so runs record no commit", err.text);
}

void diagnose_machine(struct diagnosis *diagnosis, const struct settings *settings)
{
    check_machine(diagnosis);
    check_samplers(diagnosis, settings);
    check_runs_dir(diagnosis, settings->runs_dir);
    check_page(diagnosis);
    check_git(diagnosis, settings);
}
