/* Where a job's run comes from, in each role. */
#include <inttypes.h>

#include "base/text.h"
#include "job/launch/mpi_launch.h"
#include "job/launch/provenance.h"
#include "job/launch/state.h"
#include "job/rebuild.h"
#include "machine/describe.h"
#include "run/directory.h"
#include "run/steps.h"

static int refuse_output(const struct error *cause, struct error *err)
{
    return error_set(err, "%s; give -o a new or empty directory that you can write to",
                     cause->text);
}

static void record_nothing(struct job *job, const struct error *cause)
{
    job->run.directory.text[0] = '\0';
    if (!job->run.manifest.name)
        job->run.manifest.name = path_base(job->request->argv[0]);
    run_degrade(&job->run,
                job->role == ROLE_RANK ? DEGRADED_DIRECTORY_NOT_SHARED : DEGRADED_RECORDING_STOPPED,
                "%s, so nothing is recorded", cause->text);
}

/* A directory that the user named must be usable. For the default, any place will do. */
static int create_directory(struct job *job, struct error *err)
{
    struct run *run = &job->run;
    struct error cause, ignored;
    if (job->request->output)
        return run_create_at(run, job->request->output, &cause) < 0 ? refuse_output(&cause, err)
                                                                    : 0;
    if (run_create_under(run, job->request->settings->runs_dir, &cause) == 0)
        return 0;
    struct path refuge = temporary_directory(&ignored);
    if (refuge.text[0] && run_create_under(run, refuge.text, &ignored) == 0)
        run_degrade(run, DEGRADED_OUTPUT_MOVED, "%s, so the run goes to '%s'", cause.text,
                    run->directory.text);
    else
        record_nothing(job, &cause);
    return 0;
}

static const char *job_key(struct job *job)
{
    return pool_printf(&job->run.strings, "%016" PRIx64, job->party.key);
}

static void describe_launch(struct job *job)
{
    const struct settings *settings = job->request->settings;
    struct manifest *manifest = &job->run.manifest;
    bool leads = job->role == ROLE_LEAD;
    const char *program = leads ? job->line.application : job->request->argv[0];
    manifest->name = settings->name ? settings->name : path_base(program);
    manifest->launch = (struct launch){leads ? job->line.launcher : job->identity.launcher, !leads};
    manifest->launch.job_key = job->party.size ? job_key(job) : NULL;
    mpi_launch_provide_adapters(&job->run, settings, leads ? &job->line : NULL, program);
    if (settings->traces)
        mpi_launch_prepare_tracing(&job->run, leads ? &job->line : NULL,
                                   job->request->measuring_link);
}

void job_note_untraced(struct job *job)
{
    if (job->request->settings->traces && !job->run.manifest.launch.is_traced)
        run_degrade_with_remedy(&job->run, DEGRADED_TRACE_INCOMPLETE,
                                "start the program with mpirun or srun, or leave --trace out",
                                "the command is no launcher of MPI ranks, so nothing is traced");
}

static int create_run(struct job *job, struct error *err)
{
    provenance_record(&job->run, job->request->settings, job->request->argv, job->executable.text);
    if (job->role != ROLE_SERIAL)
        describe_launch(job);
    else if (!job->follows_launches)
        job_note_untraced(job);
    note_missing_page(&job->run);
    job->describes_run = job->role != ROLE_LEAD;
    return create_directory(job, err);
}

static void join_run(struct job *job, const char *directory)
{
    struct error cause;
    if (run_open(&job->run, directory, &cause) < 0) {
        record_nothing(job, &cause);
        return;
    }
    const char *known_host = job->run.manifest.machine.host;
    machine_describe(&job->run.manifest.machine, &job->run.strings);
    /* A script may run on a login node, and the run should have the machine of its ranks. */
    if (job->request->step && (step_number(job->request->step) > 1 ||
                               text_equal(known_host, job->run.manifest.machine.host)))
        job->describes_run = false;
    job->watch.degradations_told = job->run.manifest.degradations.count;
}

/* Whether the other ranks have finished the run without this one, whose command must still run. */
static bool came_late(struct job *job, const char *directory)
{
    struct run finished = {0};
    struct error ignored;
    bool is_elastic = job->party.last_seat >= job->party.size;
    bool late = (job->role == ROLE_PEER || is_elastic) &&
                run_open(&finished, directory, &ignored) == 0 &&
                text_equal(finished.manifest.launch.job_key, job_key(job));
    run_free(&finished);
    return late;
}

static int meet(struct job *job, struct error *err)
{
    const char *output = job->request->output;
    struct path directory;
    struct error cause;
    if (rendezvous_join(&job->rendezvous, output ? output : job->request->settings->runs_dir,
                        output, job->party, &cause) < 0) {
        if (output && !came_late(job, output))
            return refuse_output(&cause, err);
        record_nothing(job, &cause);
    } else if (job->rendezvous.is_host) {
        int result = create_run(job, err);
        rendezvous_announce(&job->rendezvous, job->run.directory.text);
        return result;
    } else if (rendezvous_find_run(&job->rendezvous, &directory, &cause) < 0) {
        record_nothing(job, &cause);
    } else {
        join_run(job, directory.text);
    }
    return 0;
}

int job_find_run(struct job *job, struct error *err)
{
    if (job->party.size)
        return meet(job, err);
    if (job->role != ROLE_RANK)
        return create_run(job, err);
    job->describes_run = job->identity.rank == 0;
    if (job->identity.launcher)
        join_run(job, job->request->lead_run);
    return 0;
}
