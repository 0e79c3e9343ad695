#include "job/launch/job.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "job/calibrate.h"
#include "job/installed.h"
#include "job/launch/agent_client.h"
#include "job/launch/mpi_launch.h"
#include "job/launch/script.h"
#include "job/launch/starting_line.h"
#include "job/launch/state.h"
#include "job/launch/torchrun.h"
#include "machine/events.h"
#include "process/accounts.h"
#include "process/descriptors.h"
#include "run/directory.h"
#include "wire/journal.h"

static bool is_peer(struct rank_identity *identity, bool has_launcher)
{
    return rank_identify(identity) && !rank_is_interactive(identity) &&
           (identity->size > 1 || !has_launcher);
}

/* Under srun or mpirun, a torchrun on each node is no rank: it starts them. */
static void make_way_for_torchrun(struct job *job)
{
    struct party unused;
    struct error ignored;
    if (launch_line_parse(&job->line, job->request->argv, &ignored) < 0 || !job->line.torchrun ||
        (job->identity.size > 1 && !torchrun_party(&job->line, &unused)))
        return;
    const char **argv =
        launch_line_for_ranks(&job->line, job->request->lead_run, job->request->step);
    execvp(argv[0], (char **)argv);
    free(argv);
}

static void choose_role(struct job *job)
{
    struct error cause;
    if (job->request->lead_run) {
        job->role = ROLE_RANK;
        rank_identify(&job->identity);
        make_way_for_torchrun(job);
        return;
    }
    bool understood = launch_line_understand(&job->line, job->request->argv, &cause) == 0;
    bool is_one_of_several = understood && torchrun_party(&job->line, &job->party);
    if (!is_one_of_several && is_peer(&job->identity, job->line.launcher)) {
        job->role = ROLE_PEER;
        job->party = (struct party){rank_job_key(&job->identity), rank_least_size(&job->identity),
                                    job->identity.rank, job->identity.rank};
    } else if (understood && job->line.launcher) {
        job->role = ROLE_LEAD;
    } else if (!understood) {
        mpi_launch_note_unread(&job->run, &cause);
    } else {
        job->follows_launches =
            job->request->settings->follows_launches && script_may_launch(job->request->argv);
    }
}

/* Launchers also look for a program in the working directory. */
static int find_executable(struct job *job, struct error *err)
{
    const char *name = job->request->argv[0];
    struct error ignored;
    int failure = command_find(name, &job->executable, err);
    if (failure == EXIT_NOT_FOUND && job->role == ROLE_RANK &&
        command_find(path_join(".", name).text, &job->executable, &ignored) == 0)
        return 0;
    return failure;
}

/* The nodes of a parallel job may know events that this one does not. */
static int check_events(const struct job *job, struct error *err)
{
    struct counter_orders counters;
    if (counters_choose(&counters, job->request->settings->events, err) < 0)
        return -1;
    for (int i = 0; i < counters.count; i++) {
        const char *name = counters.items[i].name;
        if (counters.items[i].source == SOURCE_UNKNOWN && event_nearest(name))
            return error_set(err, "unknown event '%s'; did you mean '%s'?", name,
                             event_nearest(name));
        if (counters.items[i].source == SOURCE_UNKNOWN && job->role == ROLE_SERIAL)
            return error_set(err, "unknown event '%s'; 'firn events' lists this machine's", name);
    }
    return 0;
}

void job_save_manifest(const struct job *job)
{
    struct error ignored;
    if (job_has_directory(job) &&
        manifest_write(&job->run.manifest, job->run.directory.text, &ignored) < 0)
        journal_mark_stop(run_collect_directory(&job->run).text, errno);
}

static void note_footprint(struct job *job)
{
    static const char *const consequences[] = {
        [FOOTPRINT_LEAN] =
            "firn reads no sensors, and may pass a signal on that the job has had already",
        [FOOTPRINT_FIRST_RANK] =
            "firn watches only the first rank of this node, and reads no sensors",
        [FOOTPRINT_NONE] = "the command runs without firn",
    };
    if (job->headroom.footprint != FOOTPRINT_FULL && job->identity.local_rank == 0)
        run_degrade(&job->run, DEGRADED_PROCESS_LIMIT,
                    "only %" PRId64 " more processes and threads may start, so %s",
                    job->headroom.tasks > 0 ? job->headroom.tasks : 0,
                    consequences[job->headroom.footprint]);
}

/* Where there is no room for firn beside the command, the command takes firn's place. */
static void make_way_if_crowded(struct job *job)
{
    job->headroom = headroom_find(job_is_rank(job) ? &job->identity : NULL);
    if (job->headroom.footprint == FOOTPRINT_NONE && job->request->settings->strict &&
        !job_is_rank(job))
        job->headroom.footprint = FOOTPRINT_LEAN; /* someone has to stay, to give the exit status */
    enum footprint too_tight = job->identity.local_rank ? FOOTPRINT_FIRST_RANK : FOOTPRINT_NONE;
    if (job->headroom.footprint < too_tight)
        return;
    note_footprint(job);
    job->request->announce(&job->run, 0, job->request->settings);
    execvp(job->executable.text, job->request->argv);
}

static void find_ceilings(struct job *job)
{
    struct manifest *manifest = &job->run.manifest;
    struct calibration calibration = {
        .policy = job->request->settings->calibrates ? CALIBRATE_IF_NEW : CALIBRATE_NEVER,
        .starting = job->describes_run ? job->request->calibrating : NULL,
        .only_in_turn = !job->describes_run,
    };
    struct error err;
    int64_t start_ns = now_ns();
    int result =
        calibrate(&calibration, &manifest->machine, &manifest->ceilings, &job->run.strings, &err);
    if (result < 0 && job->describes_run)
        run_degrade(&job->run, DEGRADED_CALIBRATION_FAILED, "%s", err.text);
    if (job->role == ROLE_RANK && !job->request->step)
        manifest->launch.held_seconds = seconds_of(now_ns() - start_ns);
}

void job_prepare_watch(struct job *job)
{
    struct watch *watch = &job->watch;
    watch->run = &job->run;
    watch->settings = job->request->settings;
    watch->identity = job_is_rank(job) ? &job->identity : NULL;
    watch->step = job->request->step;
    watch->follows_launches = job->follows_launches;
    watch->command = job->request->argv[0];
    watch->program = program_inspect(job->executable.text);
    watch->is_lean = job->headroom.footprint != FOOTPRINT_FULL;
    find_ceilings(job);
}

static int prepare(struct job *job, struct error *err)
{
    const struct job_request *request = job->request;
    if (job_is_rank(job) && job->identity.launcher) {
        job->witnesses = (struct witnesses){.rank = &job->identity, .agent = &job->watch.agent};
        rank_leave_binding(&job->identity);
    } else if (job->headroom.footprint == FOOTPRINT_FULL) {
        witnesses_start(&job->witnesses, installed_path(FILE_WITNESS).text);
    }
    if ((job->role != ROLE_RANK && check_events(job, err) < 0) || job_find_run(job, err) < 0)
        return -1;
    size_t known_to_others = job->watch.degradations_told;
    if (job->role != ROLE_LEAD)
        note_footprint(job);
    if (job_has_directory(job) && job->role != ROLE_LEAD) {
        job_prepare_watch(job);
        watch_start(&job->watch, job->child.pid);
    }
    if (job->follows_launches)
        job->run.manifest.launch.script_began = seconds_of(clock_ns(CLOCK_REALTIME));
    if (job->describes_run && request->step && job_has_directory(job))
        script_offer_machine(&job->run);
    else if (job->describes_run)
        job_save_manifest(job);
    if (job->describes_run || job->role == ROLE_LEAD ||
        (!job_has_directory(job) && job->identity.local_rank == 0))
        request->announce(&job->run, known_to_others, request->settings);
    if (job->watch.run && job_is_rank(job))
        starting_line_wait(&job->run, &job->identity, request->step);
    if (job->watch.run)
        watch_note_launch(&job->watch);
    return 0;
}

/* A lead has the launcher start `firn rank RUN PROGRAM...` in place of each program. */
static int release(struct job *job, struct error *err)
{
    struct path directory;
    const char **argv = NULL;
    if (job->role == ROLE_LEAD && job_has_directory(job) &&
        realpath(job->run.directory.text, directory.text))
        argv = launch_line_for_ranks(&job->line, directory.text, job->request->step);
    int failure = child_release(&job->child, &job->watch.environment, argv, err);
    free(argv);
    return failure;
}

static void wait_for_exit(struct job *job, int64_t launch_ns)
{
    struct rusage usage = {0};
    /* A launcher that sees a rank's socket close kills the job, before we could tell it why. */
    if (!job_is_rank(job))
        descriptors_release_inherited();
    agent_sample_until_exit(&job->watch.orders, &job->watch.environment, &job->witnesses, NULL);
    struct accounts before = accounts_before_wait();
    int status = signals_relay_until_exit(job->child.pid, &job->witnesses, &usage);
    job->accounts = accounts_after_wait(&before, &usage);
    job->run.manifest.ending = (struct ending){
        .seen = true,
        .exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
        .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
        .wall_seconds = seconds_of(now_ns() - launch_ns),
        .user_seconds = seconds_of(timeval_ns(usage.ru_utime)),
        .system_seconds = seconds_of(timeval_ns(usage.ru_stime)),
        .peak_rss_bytes = usage.ru_maxrss * 1024,
    };
}

void job_withdraw(struct job *job)
{
    watch_free(&job->watch);
    if (job->rendezvous.fd >= 0)
        rendezvous_leave(&job->rendezvous, false);
    else if (!job_is_rank(job))
        run_discard(&job->run);
}

static struct job_outcome launch(struct job *job, struct error *err)
{
    if (prepare(job, err) < 0) {
        child_abandon(&job->child);
        job_withdraw(job);
        return (struct job_outcome){.exit_status = EXIT_BEFORE_LAUNCH};
    }
    err->text[0] = '\0';
    int64_t launch_ns = now_ns();
    int failure = release(job, err);
    if (failure) {
        job_withdraw(job);
        return (struct job_outcome){.exit_status = failure};
    }
    wait_for_exit(job, launch_ns);
    struct ending ending = job->run.manifest.ending;
    bool clean = job_finish_apart(job, err);
    bool violated =
        ending.exit_code == 0 && job->request->settings->strict && !clean && job->role != ROLE_RANK;
    return (struct job_outcome){violated ? EXIT_STRICT : (int)ending.exit_code, (int)ending.signal};
}

struct job_outcome job_run(const struct job_request *request, struct error *err)
{
    struct job job = {.request = request, .rendezvous.fd = -1};
    script_leave();
    choose_role(&job);
    struct job_outcome outcome = {.exit_status = find_executable(&job, err)};
    if (!outcome.exit_status) {
        make_way_if_crowded(&job);
        signals_take_over();
        outcome = child_hold(&job.child, job.executable.text, request->argv, err) < 0
                      ? (struct job_outcome){.exit_status = EXIT_BEFORE_LAUNCH}
                      : launch(&job, err);
    }
    witnesses_stop(&job.witnesses);
    watch_free(&job.watch);
    launch_line_free(&job.line);
    run_free(&job.run);
    return outcome;
}
