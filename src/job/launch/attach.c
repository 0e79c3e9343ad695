#include "job/launch/attach.h"

#include "job/launch/agent_client.h"
#include "job/launch/state.h"
#include "process/descriptors.h"
#include "process/target.h"

/* A title that a process has given itself may hold its arguments, and so its secrets. */
static const char *name_of(const struct target *target)
{
    const char *first = target->argv.items[0];
    return path_base(*first && !strchr(first, ' ') ? first : target->executable.text);
}

/* Nothing can be preloaded, and a calibration would measure the job and slow it down. The result
 * borrows from `given`. */
static struct settings settings_for(const struct target *target, const struct settings *given)
{
    struct settings settings = *given;
    settings.name = given->name ? given->name : name_of(target);
    settings.counts_flops = settings.counts_mpi = settings.traces = settings.calibrates = false;
    return settings;
}

static int prepare(struct job *job, const struct target *target, struct error *err)
{
    struct run *run = &job->run;
    run->manifest.launch.attached_pid = target->pid;
    job->executable = target->executable;
    job->headroom = headroom_find(NULL);
    if (job_find_run(job, err) < 0)
        return -1;
    if (!job_has_directory(job))
        return error_set(err, "no run directory can be made; give -o one that you can write to");
    if (job->headroom.footprint != FOOTPRINT_FULL)
        run_degrade(run, DEGRADED_PROCESS_LIMIT,
                    "few more processes and threads may start, so firn reads no sensors");
    job_prepare_watch(job);
    if (watch_attach(&job->watch, target->pid, err) < 0)
        return error_wrap(err, "cannot sample process %d", target->pid);
    job_save_manifest(job);
    job->request->announce(run, 0, job->request->settings);
    return 0;
}

static void record(struct job *job, struct target *target)
{
    struct watch *watch = &job->watch;
    descriptors_release_inherited();
    /* If firn alone were suspended, a thread that it had just stopped would wait for it. */
    void (*on_suspend)(int) = signal(SIGTSTP, SIG_IGN);
    watch_note_launch(watch);
    target_release_after(watch->settings->duration_seconds);
    agent_sample_until_exit(&watch->orders, &watch->environment, &job->witnesses, target);
    target_await(target);
    job->run.manifest.ending = watch_detach(watch);
    job->run.manifest.ending.is_detached = !target->has_ended;
    signal(SIGTSTP, on_suspend);
}

static int attach(struct job *job, struct target *target, void (*attached)(const struct run *run),
                  struct error *err)
{
    signals_take_over();
    if (prepare(job, target, err) < 0) {
        job_withdraw(job);
        return EXIT_FAILURE;
    }
    err->text[0] = '\0';
    if (attached)
        attached(&job->run);
    record(job, target);
    bool clean = job_finish_apart(job, err);
    if (err->text[0])
        return EXIT_FAILURE;
    return job->request->settings->strict && !clean ? EXIT_STRICT : EXIT_SUCCESS;
}

int job_attach(struct job_request request, pid_t pid, void (*attached)(const struct run *run),
               struct error *err)
{
    struct target target;
    int status = EXIT_FAILURE;
    if (target_open(&target, pid, err) == 0) {
        struct settings settings = settings_for(&target, request.settings);
        request.settings = &settings;
        request.argv = target.argv.items;
        struct job job = {.request = &request, .role = ROLE_SERIAL, .rendezvous.fd = -1};
        status = attach(&job, &target, attached, err);
        watch_free(&job.watch);
        run_free(&job.run);
    }
    target_close(&target);
    return status;
}
