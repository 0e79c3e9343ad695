/* The processes of jobs, known by their environments; where those cannot be read, by their cgroups.
 */
#include <dirent.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/sysroot.h"
#include "base/text.h"
#include "process/launchers.h"
#include "process/scheduler.h"
#include "sensors/files.h"
#include "sensors/job_id.h"
#include "sensors/sensor.h"
#include "sensors/visibility.h"

/* A scheduler's child may wait this long, as for a prologue, before it becomes the job. */
#define YOUTH_NS (600 * NS_PER_S)
enum {
    LONGEST_VALUE = 256,
    MOST_KEPT_STRINGS = 100000,
};

struct known_process {
    struct {
        int64_t pid;
        uint64_t inode; /* tells it from an earlier one of that number */
    } key;
    uint64_t sightings;
    int64_t young_until_ns;
    struct job_process facts; /* without a job's ID if it has none */
};

struct jobs {
    struct sensor_options options;
    struct map known;
    struct buffer text;
    struct pool strings;
};

static bool open_jobs(void *state, const struct sensor_options *options, struct error *why_not)
{
    (void)why_not;
    *(struct jobs *)state = (struct jobs){*options, MAP_OF(struct known_process)};
    /* A run needs its processes only to tell its GPUs. */
    return !options->run || has_nvidia_driver() || files_exist("/sys/module", "amdgpu");
}

static bool load_environment(struct jobs *jobs, pid_t pid)
{
    struct error ignored;
    buffer_truncate(&jobs->text, 0);
    return file_read(path_of("/proc/%d/environ", pid).text, 0, 4 * MIB, &jobs->text, &ignored) == 0;
}

static const char *keep(struct jobs *jobs, const char *value)
{
    return value && *value ? pool_add_bytes(&jobs->strings, value, LONGEST_VALUE) : NULL;
}

static void read_environment(struct jobs *jobs, struct job_process *process)
{
    const char *run = jobs->options.run;
    struct site_job job = job_of_environment(&jobs->text);
    if (run ? !text_equal(environment_find(&jobs->text, RUN_VARIABLE), run) : !*job.id)
        return;
    process->jobid = run ? jobs->options.jobid : keep(jobs, job.id);
    process->partition = keep(jobs, job.partition);
    process->nodes = keep(jobs, job.nodes);
    for (enum gpu_vendor vendor = 0; vendor < VENDOR_COUNT; vendor++)
        process->visibility[vendor] = visibility_read(&jobs->text, vendor, run, &jobs->strings);
    each_launcher (launcher)
        if (run && !process->rank && environment_find(&jobs->text, launcher->marker))
            process->rank = keep(jobs, environment_find(&jobs->text, launcher->rank));
}

/* The scheduler's own daemons are in a job's cgroup too, and must not make it root's. */
static void read_cgroup(struct jobs *jobs, struct job_process *process)
{
    if (process->uid != 0 &&
        sysroot_read(path_of("/proc/%d/cgroup", process->pid).text, &jobs->text))
        process->jobid = keep(jobs, job_of_cgroup(buffer_text(&jobs->text)).id);
}

static const char *user_name(struct jobs *jobs, uid_t uid)
{
    char room[4096];
    struct passwd entry, *found = NULL;
    getpwuid_r(uid, &entry, room, sizeof room, &found);
    return found ? pool_add(&jobs->strings, found->pw_name)
                 : pool_printf(&jobs->strings, "%u", uid);
}

static struct job_process examine(struct jobs *jobs, pid_t pid)
{
    struct stat status;
    if (stat(path_of("/proc/%d", pid).text, &status) < 0)
        return (struct job_process){0};
    struct job_process process = {pid, status.st_uid};
    if (load_environment(jobs, pid))
        read_environment(jobs, &process);
    else if (!jobs->options.run)
        read_cgroup(jobs, &process);
    process.user = process.jobid ? user_name(jobs, process.uid) : NULL;
    return process;
}

/* Adds a copy of the process whose strings belong to `out`. */
static void hand_over(struct job_process process, struct readings *out)
{
    const char **texts[] = {&process.jobid, &process.user, &process.partition, &process.nodes,
                            &process.rank};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = pool_add(&out->strings, *texts[i]);
    for (struct gpu_visibility *lists = process.visibility;
         lists < process.visibility + VENDOR_COUNT; lists++) {
        lists->of_node = pool_add(&out->strings, lists->of_node);
        for (size_t i = 0; i < FILTER_COUNT; i++)
            lists->filters[i] = pool_add(&out->strings, lists->filters[i]);
    }
    *array_push(&out->processes) = process;
}

/* An exec gives a process a new environment, so it is examined at its first, second, fourth
 * sighting, and so on; and at each, while it is young and may yet become a job's. */
static bool is_due(const struct known_process *process)
{
    return __builtin_popcountll(process->sightings) == 1 ||
           (!process->facts.jobid && now_ns() < process->young_until_ns);
}

static void read_jobs(void *state, struct readings *out)
{
    struct jobs *jobs = state;
    if (jobs->strings.count > MOST_KEPT_STRINGS) {
        map_clear(&jobs->known);
        pool_free(&jobs->strings);
    }
    /* Processes in the first listing are not new, and those of a run have their job from the
     * start. */
    int64_t young_until_ns = jobs->known.count && !jobs->options.run ? now_ns() + YOUTH_NS : 0;
    struct map living = MAP_OF(struct known_process);
    DIR *listing = opendir("/proc");
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        struct known_process process = {{strtol(entry->d_name, NULL, 10), entry->d_ino},
                                        .young_until_ns = young_until_ns};
        if (process.key.pid <= 0 || process.key.pid == getpid())
            continue;
        const struct known_process *before = map_find(&jobs->known, &process.key);
        process = before ? *before : process;
        process.sightings++;
        if (is_due(&process)) {
            struct job_process now = examine(jobs, (pid_t)process.key.pid);
            if (now.jobid) /* in the middle of an exec it has no environment */
                process.facts = now;
        }
        *(struct known_process *)map_add(&living, &process.key, NULL) = process;
        if (process.facts.jobid)
            hand_over(process.facts, out);
    }
    if (listing)
        closedir(listing);
    map_free(&jobs->known);
    jobs->known = living;
}

const struct sensor jobs_sensor = {"jobs", sizeof(struct jobs), open_jobs, read_jobs};
