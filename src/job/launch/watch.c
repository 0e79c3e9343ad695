#include "job/launch/watch.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "job/installed.h"
#include "job/launch/agent_client.h"
#include "job/launch/script.h"
#include "job/launch/sensors.h"
#include "machine/events.h"
#include "machine/perf_access.h"
#include "process/accounts.h"
#include "ptrace/sampler.h"
#include "run/steps.h"
#include "wire/journal.h"
#include "wire/mpi_stats.h"

/* Beyond the rank threshold, all but the first rank of each node are sampled so often. In a job of
 * more than THIN_RANKS, that falls in proportion, to LEAST_THIN_HZ. */
#define THIN_HZ 100
#define THIN_RANKS 256
#define LEAST_THIN_HZ 2

static bool is_large_job(const struct watch *watch)
{
    return watch->identity &&
           (double)rank_least_size(watch->identity) > watch->settings->rank_threshold;
}

static double frequency_of(const struct watch *watch)
{
    if (!is_large_job(watch) || watch->identity->rank == 0 || watch->identity->local_rank == 0)
        return watch->settings->frequency_hz;
    double share = fmin(1, THIN_RANKS / (double)rank_least_size(watch->identity));
    return fmin(watch->settings->frequency_hz, fmax(LEAST_THIN_HZ, THIN_HZ * share));
}

static struct path journal_path(const struct watch *watch)
{
    struct path writer = is_large_job(watch) ? path_of("node-%s", watch->run->manifest.machine.host)
                                             : path_of("%" PRId64, watch->orders.rank);
    return run_journal_path(watch->run, step_file(step_number(watch->step), writer.text).text);
}

static void copy_settings(struct agent_orders *orders, const struct settings *settings)
{
    array_each (setting, &settings->effective) {
        if (!setting->value || orders->setting_count == COUNT_OF(orders->settings))
            continue;
        struct agent_setting *copy = &orders->settings[orders->setting_count];
        snprintf(copy->key, sizeof copy->key, "%s", setting->key);
        copy->value = text_equal(setting->value, "true") ? 1 : strtod(setting->value, NULL);
        orders->setting_count += copy->value != 0;
    }
}

static void write_orders(struct watch *watch, pid_t pid)
{
    const struct settings *settings = watch->settings;
    const struct rank_identity *identity = watch->identity;
    struct agent_orders *orders = &watch->orders;
    *orders = (struct agent_orders){
        .pid = pid,
        .frequency_hz = (int64_t)frequency_of(watch),
        .frequency_is_requested = settings->frequency_is_requested,
        .thin_after_ns =
            settings->frequency_is_requested ? 0 : llround(settings->thin_after_seconds * NS_PER_S),
        .most_events = (int64_t)settings->most_events,
        .samples_registers = settings->samples_registers,
        .counters.interval_ns = llround(settings->interval_seconds * NS_PER_S),
        .follows_launches = watch->follows_launches,
        .flushes_rarely = is_large_job(watch),
    };
    if (identity) {
        orders->rank = identity->rank;
        orders->leaves_group = rank_knows_daemons(identity);
        if (frequency_of(watch) < settings->frequency_hz)
            orders->slowdown = THIN_HZ / orders->frequency_hz - 1;
        orders->counts_mpi = settings->counts_mpi && !watch->program.probes_for_mpi;
        if (settings->traces)
            orders->trace = step_trace_path(watch->run, step_number(watch->step), identity->rank);
        orders->ranks_on_node =
            identity->local_size ? identity->local_size : identity->local_rank + 1;
    }
    /* Without a launcher, only a program that is itself linked to MPI is worth the layer. */
    orders->marks_pcontrol =
        identity ? orders->counts_mpi : settings->counts_mpi && watch->program.links_mpi;
    copy_settings(orders, settings);
    orders->journal = journal_path(watch);
    const char *microarchitecture = watch->run->manifest.machine.microarchitecture;
    snprintf(orders->microarchitecture, sizeof orders->microarchitecture, "%s",
             microarchitecture ? microarchitecture : "");
    struct error err;
    if (counters_choose(&orders->counters, settings->events, &err) < 0)
        run_degrade(watch->run, DEGRADED_COUNTERS_DROPPED, "%s", err.text);
}

static int start_agent(struct watch *watch, const char *sampler, struct error *err)
{
    snprintf(watch->orders.sampler, sizeof watch->orders.sampler, "%s", sampler);
    int result = agent_start(&watch->agent, &watch->orders, &watch->environment, err);
    if (result < 0 && !text_equal(sampler, "perf") && !watch->orders.counters.avoids_perf) {
        watch->orders.counters.avoids_perf = true;
        result = agent_start(&watch->agent, &watch->orders, &watch->environment, err);
    }
    if (result < 0)
        return -1;
    if (watch->orders.limit.text[0] && text_equal(sampler, "perf"))
        run_degrade(watch->run, DEGRADED_PERF_LIMITED, "%s", watch->orders.limit.text);
    if (err->text[0])
        run_degrade(watch->run, DEGRADED_COUNTERS_DROPPED, "%s", err->text);
    return 0;
}

static bool can_count_flops(const struct watch *watch)
{
    const char *architecture = watch->run->manifest.machine.architecture;
    if (!text_equal(architecture, "x86_64"))
        run_degrade_with_remedy(watch->run, DEGRADED_FLOPS_UNCOUNTED,
                                "leave --count-flops out; hardware counters give FLOP/s here",
                                "the counted copy is made on x86-64 only, and this is %s",
                                architecture);
    else if (!path_exists(installed_path(COUNTING_LIBRARY).text))
        run_degrade_with_remedy(watch->run, DEGRADED_FLOPS_UNCOUNTED, "install firn again",
                                "'%s' is missing", installed_path(COUNTING_LIBRARY).text);
    else if (watch->program.is_static)
        run_degrade_with_remedy(
            watch->run, DEGRADED_FLOPS_UNCOUNTED, "link the program dynamically",
            "'%s' is linked statically, so it cannot load the counting library", watch->command);
    else
        return true;
    return false;
}

static void set_reach(struct watch *watch, enum reach reach)
{
    watch->orders.reach = reach;
    watch->orders.records_states = watch->settings->samples_waits && reach > REACH_NOTHING;
}

/* `is_limited`: perf events are allowed, but a limit leaves too few. */
static void note_timer(const struct watch *watch, bool is_limited, const char *reason)
{
    if (is_limited)
        run_degrade(watch->run, DEGRADED_PERF_LIMITED, "%s", reason);
    else
        run_degrade_with_remedy(
            watch->run, DEGRADED_PERF_UNAVAILABLE,
            path_of("%s; --sampler timer accepts the timer", perf_remedy()).text, "%s", reason);
}

static void start_sampling(struct watch *watch)
{
    struct run *run = watch->run;
    const char *wanted = watch->settings->sampler;
    struct error no_perf, no_ptrace, no_timer;
    watch->orders.counts_flops = watch->settings->counts_flops && can_count_flops(watch);
    set_reach(watch, ptrace_check(watch->orders.pid, &no_ptrace));
    if (!text_equal(wanted, "timer") && start_agent(watch, "perf", &no_perf) == 0)
        return;
    bool is_limited = watch->orders.limit.text[0];
    if (is_limited && text_equal(wanted, "perf"))
        run_degrade(run, DEGRADED_PERF_LIMITED, "%s", no_perf.text);
    if (text_equal(wanted, "perf")) {
        run_degrade_with_remedy(run, DEGRADED_SAMPLING_UNAVAILABLE, "leave --sampler perf out",
                                "%s, and --sampler perf rules out the timer", no_perf.text);
        return;
    }
    watch->orders.preloads_timer = watch->orders.reach < REACH_STOPS;
    if (start_agent(watch, "timer", &no_timer) < 0) {
        watch->orders.preloads_timer = false;
        run_degrade(run, DEGRADED_SAMPLING_UNAVAILABLE, "%s", no_timer.text);
        return;
    }
    if (text_equal(wanted, "auto"))
        note_timer(watch, is_limited,
                   path_of("%s, so a timer samples instead%s", no_perf.text,
                           watch->orders.counts_flops
                               ? ""
                               : ", which finds hotspots but no FLOP/s without --count-flops")
                       .text);
    if (watch->orders.preloads_timer && watch->program.is_static)
        run_degrade(run, DEGRADED_SAMPLING_UNAVAILABLE,
                    "%s, and '%s' is linked statically, so it cannot load the timer's library",
                    no_ptrace.text, watch->command);
}

static void prepare_mpi_layer(struct watch *watch)
{
    const char *built = watch->run->manifest.launch.mpi_adapters;
    buffer_printf(&watch->environment, ADAPTERS_VARIABLE "=%s:%s%c", installed_directory().text,
                  built ? built : "", '\0');
    if (watch->program.is_static)
        run_degrade_with_remedy(
            watch->run, DEGRADED_MPI_UNAVAILABLE, "link the program dynamically",
            "'%s' is linked statically, so it cannot load the MPI layer", watch->command);
}

/* AddressSanitizer ends a program unless its library comes first. What we preload turns that check
 * off by its defaults, but a program's own defaults would prevail. */
static void spare_sanitizer(struct watch *watch)
{
    const char *options = getenv("ASAN_OPTIONS");
    if (memmem(buffer_text(&watch->environment), watch->environment.size,
               "LD_PRELOAD=", strlen("LD_PRELOAD=")) &&
        (watch->follows_launches || watch->program.links_sanitizer))
        buffer_printf(&watch->environment, "ASAN_OPTIONS=%s%sverify_asan_link_order=0%c",
                      options ? options : "", options ? ":" : "", '\0');
}

static void start_sensors(struct watch *watch)
{
    if (!watch->settings->reads_sensors || watch->is_lean)
        return;
    sensors_name_run(watch->run, &watch->environment);
    if (!watch->identity || watch->identity->local_rank == 0 || !watch->identity->knows_node)
        sensors_start(&watch->sensors, watch->run, watch->settings, is_large_job(watch));
}

void watch_start(struct watch *watch, pid_t pid)
{
    write_orders(watch, pid);
    start_sensors(watch);
    if (!text_equal(watch->settings->sampler, SAMPLER_NONE))
        start_sampling(watch);
    struct error err;
    if (!watch->agent.pid && start_agent(watch, SAMPLER_NONE, &err) < 0 && watch->identity)
        run_degrade(watch->run, DEGRADED_COUNTING_UNAVAILABLE, "%s", err.text);
    if (watch->agent.pid && watch->orders.counts_mpi)
        prepare_mpi_layer(watch);
    if (watch->agent.pid && watch->follows_launches)
        script_name_run(watch->run, &watch->environment);
    spare_sanitizer(watch);
    sensors_await_first(&watch->sensors, watch->run);
}

/* A job that firn starts must run even without a sampler. An attach would have no purpose. */
static int attach_sampler(struct watch *watch, struct error *err)
{
    const char *wanted = watch->settings->sampler;
    struct error no_perf, no_timer;
    set_reach(watch, ptrace_check_running(watch->orders.pid, &no_timer));
    if (!text_equal(wanted, "timer") && start_agent(watch, "perf", &no_perf) == 0)
        return 0;
    bool is_limited = watch->orders.limit.text[0];
    if (text_equal(wanted, "perf"))
        return error_set(err, "%s; leave out --sampler perf to try the timer", no_perf.text);
    if (watch->orders.reach < REACH_STOPS || start_agent(watch, "timer", &no_timer) < 0)
        return text_equal(wanted, "timer")
                   ? error_set(err, "%s; leave out --sampler timer to try perf events",
                               no_timer.text)
                   : error_set(err,
                               "%s, and %s; have one of them allowed, or start the program "
                               "under 'firn run'",
                               no_perf.text, no_timer.text);
    if (text_equal(wanted, "auto"))
        note_timer(watch, is_limited,
                   path_of("%s, so a timer samples instead, which finds hotspots but no FLOP/s",
                           no_perf.text)
                       .text);
    return 0;
}

int watch_attach(struct watch *watch, pid_t pid, struct error *err)
{
    write_orders(watch, pid);
    watch->orders.is_attached = true;
    if (attach_sampler(watch, err) < 0)
        return -1;
    start_sensors(watch);
    sensors_await_first(&watch->sensors, watch->run);
    return 0;
}

/* A rank cannot write the manifest, so its degradations go along. */
static void append_to_journal(struct watch *watch, const struct record *record)
{
    struct error ignored; /* a full disk stops the agent too, which tells */
    struct journal_writer *journal =
        journal_open(watch->orders.journal.text, watch->orders.rank, &ignored);
    if (!journal)
        return;
    if (record)
        journal_add(journal, record);
    const struct manifest *manifest = &watch->run->manifest;
    while (watch->identity && watch->degradations_told < manifest->degradations.count) {
        const struct degradation *own = &manifest->degradations.items[watch->degradations_told++];
        journal_add(journal,
                    &(struct record){.type = RECORD_DEGRADATION,
                                     .degradation = {own->name, own->reason, own->remedy}});
    }
    journal_flush(journal, &ignored);
    journal_close(journal);
}

void watch_note_launch(struct watch *watch)
{
    const struct rank_identity *identity = watch->identity;
    struct launch_record launch = {
        .host = watch->run->manifest.machine.host,
        .ranks = identity ? identity->size : 1,
        .ranks_on_node = identity ? identity->local_size : 1,
        .wall_ns = clock_ns(CLOCK_REALTIME),
        .step = watch->step ? watch->step : "",
    };
    /* The same moment on both clocks, or spans would be shifted against traces and sensors. */
    watch->launch_ns = now_ns();
    /* Twice: without it, none of the rank's records could be read. */
    for (int i = 0; i < 2; i++)
        append_to_journal(watch, &(struct record){.type = RECORD_LAUNCH, .launch = launch});
    agent_note_launch(&watch->agent, watch->launch_ns);
}

static void note_ending(struct watch *watch, const struct ending *ending)
{
    struct ending_record record = {
        .exit_code = ending->exit_code,
        .signal = ending->signal,
        .wall_ns = llround(ending->wall_seconds * NS_PER_S),
        .user_ns = llround(ending->user_seconds * NS_PER_S),
        .system_ns = llround(ending->system_seconds * NS_PER_S),
        .peak_rss_bytes = ending->peak_rss_bytes,
    };
    append_to_journal(watch, &(struct record){.type = RECORD_ENDING, .ending = record});
}

static struct agent_report finish_agent(struct watch *watch, const struct accounts *accounts)
{
    struct agent_report report = {0};
    if (!watch->agent.pid)
        return report;
    if (!agent_finish(&watch->agent, accounts, &report)) {
        if (!watch->identity) /* those of a parallel job are listed together */
            run_degrade(watch->run, DEGRADED_COLLECTOR_DIED,
                        "the agent died or hung before the application ended, "
                        "and what came after its last write is missing");
    } else if (report.detail.text[0]) {
        run_degrade(watch->run, DEGRADED_RECORDING_STOPPED,
                    "%s, and what came after that is missing", report.detail.text);
    }
    return report;
}

/* The agent has kept the accounts, so the run lasts until its last reading of them. */
struct ending watch_detach(struct watch *watch)
{
    int64_t asked_ns = now_ns();
    struct accounts unknown = accounts_unknown();
    struct usage usage = finish_agent(watch, &unknown).usage;
    return (struct ending){
        .seen = true,
        .wall_seconds = seconds_of((usage.until_ns ? usage.until_ns : asked_ns) - watch->launch_ns),
        .user_seconds = seconds_of(usage.user_ns),
        .system_seconds = seconds_of(usage.system_ns),
        .peak_rss_bytes = usage.peak_rss_bytes,
    };
}

void watch_finish(struct watch *watch, const struct ending *ending, const struct accounts *accounts)
{
    sensors_ask_for_last(&watch->sensors);
    note_ending(watch, ending);
    if (!watch->orders.is_attached)
        finish_agent(watch, accounts);
    sensors_await_last(&watch->sensors, watch->run);
    if (watch->identity && watch->degradations_told < watch->run->manifest.degradations.count)
        append_to_journal(watch, NULL);
}

void watch_free(struct watch *watch)
{
    helper_stop(&watch->agent);
    helper_stop(&watch->sensors);
    buffer_free(&watch->environment);
}
