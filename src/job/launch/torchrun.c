#include "job/launch/torchrun.h"

#include <unistd.h>

#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"
#include "process/procfs.h"

enum {
    MOST_ANCESTORS = 4
};

static const char *or_else(const char *text, const char *otherwise)
{
    return text ? text : otherwise;
}

/* The master's address is no part of it: its own node often calls it localhost. */
static uint64_t key_of(const struct launch_line *line)
{
    const char *endpoint = or_else(launch_line_option(line, "rdzv-endpoint"), "");
    struct path key = path_of(
        "torchrun %s %s %s %s %s %s %s", path_base(line->application),
        launch_line_option(line, "nnodes"), or_else(launch_line_option(line, "rdzv-id"), ""),
        or_else(strrchr(endpoint, ':'), ""),
        or_else(launch_line_option(line, "master-port"), "29500"),
        or_else(getenv("SLURM_JOB_ID"), ""), or_else(getenv("PBS_JOBID"), ""));
    return hash_bytes(key.text, strlen(key.text));
}

/* --nnodes is a number, or LEAST:MOST. Only the static rendezvous numbers the nodes beforehand. */
bool torchrun_party(const struct launch_line *line, struct party *party)
{
    const char *nodes = or_else(launch_line_option(line, "nnodes"), "1"),
               *colon = strchr(nodes, ':');
    int64_t most = strtoll(colon ? colon + 1 : nodes, NULL, 10);
    if (most < 2)
        return false;
    bool is_numbered =
        text_equal(or_else(launch_line_option(line, "rdzv-backend"), "static"), "static");
    int64_t number = strtoll(or_else(launch_line_option(line, "node-rank"), "0"), NULL, 10);
    *party = (struct party){key_of(line), strtoll(nodes, NULL, 10), is_numbered ? number : 0,
                            is_numbered ? number : most - 1};
    return true;
}

/* By the name under which it was started, as that tells a virtual environment. */
char *torchrun_python(void)
{
    struct proc_text command;
    struct proc_stat stat;
    pid_t pid = getppid();
    for (int i = 0; i < MOST_ANCESTORS && proc_stat_read(pid, &stat); i++) {
        proc_read(path_of("/proc/%d/cmdline", pid), &command);
        if (strcasestr(path_base(command.text), "python") ||
            text_starts_with(path_base(command.text), "pypy"))
            return memory_strdup(command.text);
        pid = (pid_t)stat.field[STAT_PARENT];
    }
    return memory_strdup("python3");
}
