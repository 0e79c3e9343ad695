/* What follows the command's end: closing the recording, and building and presenting the run. */
#include <errno.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "job/launch/script.h"
#include "job/launch/sensors.h"
#include "job/launch/state.h"
#include "job/rebuild.h"
#include "wire/journal.h"

/* How long the agents of ranks that the launcher killed get to close their journals. */
#define CLOSING_NS (2 * NS_PER_S)
/* Ranks that do not know how many they are stay for at least so long, so that all have come. */
#define GATHERING_NS NS_PER_S

enum finisher_status {
    FINISHED_CLEAN = 0,
    FINISHED_DEGRADED = 3,
};

/* One rank has written its machine into the manifest, and the others their journals. */
static void adopt_machine(struct job *job)
{
    struct run *run = &job->run;
    struct manifest stored = {0};
    struct error ignored;
    if (manifest_read(&stored, run->directory.text, &run->strings, &ignored) == 0) {
        run->manifest.machine = stored.machine;
        run->manifest.ceilings = stored.ceilings;
        run->manifest.launch.held_seconds = stored.launch.held_seconds;
        run->manifest.ending.wall_seconds -= stored.launch.held_seconds;
    }
    manifest_free(&stored);
    job_save_manifest(job);
}

static void await_journals(struct run *run)
{
    path_list journals = run_journals(run, JOURNAL_SUFFIX);
    int64_t deadline_ns = now_ns() + CLOSING_NS;
    array_each (journal, &journals)
        while (journal_is_growing(*journal) && ms_until(deadline_ns))
            poll(NULL, 0, 10);
    array_free(&journals);
}

/* A job's clean-up may take the run with it. Writing more would bring back half a directory. */
static void note_removal(struct job *job)
{
    struct run *run = &job->run;
    if (!job_has_directory(job) || path_exists(run_collect_directory(run).text) || errno != ENOENT)
        return;
    run_degrade(
        run, DEGRADED_RUN_REMOVED,
        "'%s' was removed or moved while the job ran, so only the kernel's accounting is left",
        run->directory.text);
    run->directory.text[0] = '\0';
}

/* Whether it falls to this firn to build the run and present it. */
static bool close_recording(struct job *job)
{
    const struct ending *ending = &job->run.manifest.ending;
    if (job->follows_launches && job_has_directory(job)) {
        script_gather(&job->run);
        job_note_untraced(job);
    }
    if (job->role == ROLE_SERIAL)
        job_save_manifest(job);
    if (job->watch.run)
        watch_finish(&job->watch, ending, &job->accounts);
    if (job->role == ROLE_SERIAL && job->run.manifest.degradations.count)
        job_save_manifest(job);
    if (job->party.size && run_is_degraded(&job->run, DEGRADED_RUN_REMOVED))
        return job->rendezvous.seat == 0; /* the rendezvous may be gone too */
    if (job->role == ROLE_PEER && !job->identity.size && ending->exit_code == 0)
        poll(NULL, 0, ms_until(job->watch.launch_ns + GATHERING_NS));
    if (job->rendezvous.fd < 0)
        return !job_is_rank(job);
    bool patient = ending->exit_code == 0 && job->headroom.footprint < FOOTPRINT_FIRST_RANK;
    return rendezvous_leave(&job->rendezvous, patient) && job_has_directory(job);
}

static enum finisher_status finish(struct job *job)
{
    struct run *run = &job->run;
    bool serial = job->role == ROLE_SERIAL;
    if (job_has_directory(job)) {
        if (!serial)
            adopt_machine(job);
        if (run_is_parallel(run))
            await_journals(run);
        sensors_gather_marks(run);
        run_build(run, job->request->settings, serial ? job->watch.agent.pid : 0);
    }
    job->request->present(run, job->request->settings, job_has_directory(job));
    return run->manifest.degradations.count ? FINISHED_DEGRADED : FINISHED_CLEAN;
}

static enum finisher_status finish_or_hand_over(struct job *job)
{
    if (close_recording(job))
        return finish(job);
    if (!job_has_directory(job))
        return FINISHED_DEGRADED;
    if (job->role == ROLE_LEAD)
        job->request->left_to_others(&job->run, job->request->settings);
    else if (job->role == ROLE_PEER && job->run.manifest.ending.exit_code)
        job->request->left_early(&job->run, job->request->settings);
    return FINISHED_CLEAN;
}

/* Reading the user's binaries may crash or run out of memory; that must not change the status. */
bool job_finish_apart(struct job *job, struct error *err)
{
    note_removal(job);
    pid_t finisher = job->role == ROLE_RANK ? -1 : fork(); /* such a rank reads none */
    if (finisher < 0)
        return finish_or_hand_over(job) == FINISHED_CLEAN;
    if (finisher == 0)
        _exit((int)finish_or_hand_over(job));
    int status = signals_wait_interruptibly(finisher);
    if (status != 0 && !(WIFEXITED(status) && WEXITSTATUS(status) == FINISHED_DEGRADED))
        error_set(err, "the report was interrupted; 'firn report %s' builds it from the journal",
                  job->run.directory.text);
    return status == 0;
}
