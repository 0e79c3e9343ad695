#include "sensors/job_id.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/sysroot.h"
#include "base/text.h"
#include "process/scheduler.h"

/* The IDs of a job and of those around it, outermost first: /ID/ID. */
#define FLUX_PATH "FLUX_JOB_ID_PATH"
#define STEP_DAEMON_TITLE "slurmstepd: ["

static struct site_job job_called(const char *text, const char *ends)
{
    struct site_job job = {""};
    snprintf(job.id, sizeof job.id, "%.*s", (int)strcspn(text, ends), text);
    return job;
}

/* Each `flux batch` is a scheduler of its own, whose IDs, queues and sizes the site never sees. */
struct site_job job_of_environment(const struct buffer *environment)
{
    const struct scheduler *scheduler = scheduler_of(environment);
    if (!scheduler)
        return (struct site_job){""};
    const char *path = environment_find(environment, FLUX_PATH);
    if (path && *path == '/' && strchr(path + 1, '/'))
        return job_called(path + 1, "/");
    struct site_job job = job_called(environment_find(environment, scheduler->jobid), "");
    job.partition = environment_find(environment, scheduler->partition);
    job.nodes = environment_find(environment, scheduler->nodes);
    return job;
}

/* Since 26.05 Slurm names a job's cgroup by an SLUID, from which the ID does not follow. But each
 * step's daemon lives in JOB/step_N/slurm, and has the title "slurmstepd: [ID.N]". */
static struct site_job job_of_step_daemon(const char *cgroups)
{
    struct site_job job = {""};
    const char *path = strstr(cgroups, "0::/"),
               *scope = path ? strstr(path, "slurmstepd.scope/") : NULL,
               *step = scope ? strstr(scope, "/step_") : NULL;
    if (!step)
        return job;
    path += strlen("0::");
    int length = (int)(step + 1 + strcspn(step + 1, "/\n") - path);
    struct buffer members = {0}, title = {0};
    sysroot_read(path_of("/sys/fs/cgroup%.*s/slurm/cgroup.procs", length, path).text, &members);
    char *end;
    long pid;
    for (const char *at = buffer_text(&members); (pid = strtol(at, &end, 10)) > 0; at = end) {
        sysroot_read(path_of("/proc/%ld/cmdline", pid).text, &title);
        const char *text = buffer_text(&title);
        if (text_starts_with(text, STEP_DAEMON_TITLE) &&
            isdigit((unsigned char)text[strlen(STEP_DAEMON_TITLE)]))
            job = job_called(text + strlen(STEP_DAEMON_TITLE), ".]");
    }
    buffer_free(&members);
    buffer_free(&title);
    return job;
}

struct site_job job_of_cgroup(const char *cgroups)
{
    for (const struct scheduler *scheduler = schedulers; scheduler->jobid; scheduler++) {
        const char *mark = scheduler->cgroup_mark, *at = mark ? strstr(cgroups, mark) : NULL;
        if (at && isdigit((unsigned char)at[strlen(mark)]))
            return job_called(at + strlen(mark), "/\n");
    }
    return job_of_step_daemon(cgroups);
}
