#include "process/rank.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/map.h"
#include "base/text.h"
#include "process/cpu_mask.h"
#include "process/launchers.h"
#include "process/procfs.h"

#define FIRST_SPECIAL_STEP 0xfffffff0
enum {
    MAX_ANCESTORS = 16,
    CROWD_PER_CPU = 4,
};

/* Takes the next variable of a list; "" if it is not set, NULL at the end. */
static const char *next_value(const char **list)
{
    if (!*list || !**list)
        return NULL;
    int length = (int)strcspn(*list, " ");
    const char *value = getenv(path_of("%.*s", length, *list).text);
    *list += length + ((*list)[length] == ' ');
    return value ? value : "";
}

static int64_t number_in(const char *variables, int64_t otherwise)
{
    for (const char *value; (value = next_value(&variables));) {
        char *end;
        int64_t number = strtoll(value, &end, 10);
        if (*value && !*end && number >= 0)
            return number;
    }
    return otherwise;
}

/* Slurm gives one list for all nodes, such as "128(x2),64". */
static int64_t local_size_in(const char *variables)
{
    int64_t size = number_in(variables, 0), node = number_in("SLURM_NODEID", INT64_MAX);
    for (const char *at = size ? NULL : next_value(&variables); at; at = strchr(at, ',')) {
        char *end;
        int64_t count = strtoll(at + (*at == ','), &end, 10);
        int64_t nodes = text_starts_with(end, "(x") ? strtoll(end + 2, NULL, 10) : 1;
        if (node < nodes || nodes < 1)
            return count > 0 ? count : 0;
        node -= nodes;
        at = end;
    }
    return size;
}

static bool has_setting(const char *patterns)
{
    for (char **setting = environ; patterns && setting && *setting; setting++)
        if (text_matches_any(*setting, patterns))
            return true;
    return false;
}

bool rank_identify(struct rank_identity *identity)
{
    each_launcher (launcher) {
        int64_t rank = number_in(launcher->rank, -1);
        *identity = (struct rank_identity){
            .launcher = launcher->name,
            .rank = rank,
            .size = number_in(launcher->size, 0),
            .local_rank = number_in(launcher->local_rank, rank),
            .local_size = local_size_in(launcher->local_size),
            .knows_node = number_in(launcher->local_rank, -1) >= 0,
        };
        if (getenv(launcher->marker) && !has_setting(launcher->foreign) && rank >= 0 &&
            (rank < identity->size || !identity->size))
            return true;
    }
    *identity = (struct rank_identity){0};
    return false;
}

int64_t rank_least_size(const struct rank_identity *identity)
{
    if (identity->size)
        return identity->size;
    return identity->local_size > identity->rank ? identity->local_size : identity->rank + 1;
}

int64_t rank_crowding(int64_t ranks_on_node)
{
    return ranks_on_node / (CROWD_PER_CPU * sysconf(_SC_NPROCESSORS_ONLN));
}

bool rank_is_interactive(const struct rank_identity *identity)
{
    return text_equal(identity->launcher, "srun") &&
           (identity->size <= 1 || getenv("SLURM_PTY_PORT") ||
            number_in("SLURM_STEP_ID", 0) >= FIRST_SPECIAL_STEP);
}

static const struct launcher *launcher_of(const struct rank_identity *identity)
{
    const struct launcher *launcher = launchers;
    while (launcher->name != identity->launcher)
        launcher++;
    return launcher;
}

/* MPICH's hydra names its job in no variable, but tells each node's proxy where mpiexec listens. */
static void add_control_port(struct buffer *key)
{
    static const char option[] = "--control-port";
    struct buffer file = {0};
    pid_t pid = getppid();
    for (int i = 0; i < MAX_ANCESTORS && pid > 1 && proc_read_all(pid, "cmdline", &file); i++) {
        const char *found = memmem(buffer_text(&file), file.size, option, sizeof option);
        if (found) {
            buffer_add_text(key, found + sizeof option);
            break;
        }
        pid = proc_parent(pid);
    }
    buffer_free(&file);
}

uint64_t rank_job_key(const struct rank_identity *identity)
{
    const struct launcher *launcher = launcher_of(identity);
    struct buffer key = {0};
    buffer_printf(&key, "%s %lld", launcher->name, (long long)identity->size);
    for (const char *list = launcher->job, *value; (value = next_value(&list));)
        buffer_printf(&key, " %s", value);
    if (text_equal(launcher->name, "hydra"))
        add_control_port(&key);
    uint64_t hash = hash_bytes(key.data, key.size);
    buffer_free(&key);
    return hash;
}

bool rank_knows_daemons(const struct rank_identity *identity)
{
    return identity->launcher && launcher_of(identity)->daemons;
}

static bool descends_from_us(pid_t pid)
{
    for (int i = 0; i < MAX_ANCESTORS && pid > 1 && pid != getpid(); i++)
        pid = proc_parent(pid);
    return pid == getpid();
}

bool rank_is_signalled_whole_by(const struct rank_identity *identity, pid_t sender)
{
    /* The application's "kill 0". Only a wrapper script would expect a signal from its child. */
    if (getpgid(sender) == getpgrp())
        return descends_from_us(sender) && getpgid(getppid()) != getpgrp();
    const char *daemons = launcher_of(identity)->daemons;
    struct buffer name = {0};
    bool is_daemon =
        daemons && proc_read_all(sender, "comm", &name) &&
        text_matches_any(path_of("%.*s", (int)name.size - 1, buffer_text(&name)).text, daemons);
    buffer_free(&name);
    return is_daemon && !has_setting("*_MCA_odls_base_signal_direct_children_only=[1tTyY]*");
}

/* The nearest ancestor without the launcher's marker, which skips the rank's wrapper scripts. */
static pid_t launcher_daemon(const struct rank_identity *identity)
{
    struct path setting = path_of("%s=", launcher_of(identity)->marker);
    struct buffer file = {0};
    pid_t pid = getppid();
    for (int i = 0; i < MAX_ANCESTORS && proc_read_all(pid, "environ", &file) &&
                    memmem(buffer_text(&file), file.size, setting.text, strlen(setting.text));
         i++)
        pid = proc_parent(pid);
    buffer_free(&file);
    return pid;
}

struct path rank_launcher_program(const struct rank_identity *identity)
{
    return path_of("/proc/%d/exe", launcher_daemon(identity));
}

void rank_leave_binding(const struct rank_identity *identity)
{
    struct cpu_mask own = cpu_mask_of(0), daemons = cpu_mask_of(launcher_daemon(identity));
    if (!cpu_mask_count(&daemons))
        return;
    cpu_mask_add(&own, &daemons);
    cpu_mask_apply(&own);
}
