#include "job/launch/torchrun.h"

#include <fcntl.h>
#include <netdb.h>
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
    struct path key = path_of("torchrun %s %s %s %s %s %s %s %s", path_base(line->application),
                              launch_line_option(line, "nnodes"),
                              or_else(launch_line_option(line, "rdzv-id"), ""),
                              or_else(strrchr(endpoint, ':'), ""),
                              or_else(launch_line_option(line, "master-port"), "29500"),
                              or_else(getenv("SLURM_JOB_ID"), ""), or_else(getenv("PBS_JOBID"), ""),
                              or_else(getenv("LSB_JOBID"), ""));
    return hash_bytes(key.text, strlen(key.text));
}

/* The lowest of its IPv4 addresses, as nodes may spell its name differently; or 0. */
static uint32_t address_of_master(const struct launch_line *line)
{
    const char *host = or_else(launch_line_option(line, "rdzv-endpoint"),
                               or_else(launch_line_option(line, "master-addr"), ""));
    struct addrinfo *found;
    uint32_t lowest = 0;
    if (getaddrinfo(path_of("%.*s", (int)strcspn(host, ":"), host).text, NULL,
                    &(struct addrinfo){.ai_family = AF_INET}, &found) != 0)
        return 0;
    for (const struct addrinfo *at = found; at; at = at->ai_next) {
        uint32_t address = ntohl(((const struct sockaddr_in *)at->ai_addr)->sin_addr.s_addr);
        if (address >> IN_CLASSA_NSHIFT != IN_LOOPBACKNET && (!lowest || address < lowest))
            lowest = address;
    }
    freeaddrinfo(found);
    return lowest;
}

/* --nnodes is a number, or LEAST:MOST. Only the static rendezvous numbers the nodes beforehand. */
bool torchrun_party(const struct launch_line *line, struct party *party)
{
    if (!line->torchrun)
        return false;
    const char *nodes = or_else(launch_line_option(line, "nnodes"), "1"),
               *colon = strchr(nodes, ':');
    int64_t most = strtoll(colon ? colon + 1 : nodes, NULL, 10);
    if (most < 2)
        return false;
    bool is_numbered =
        text_equal(or_else(launch_line_option(line, "rdzv-backend"), "static"), "static");
    int64_t number = strtoll(or_else(launch_line_option(line, "node-rank"), "0"), NULL, 10);
    *party = (struct party){
        .key = key_of(line),
        .size = strtoll(nodes, NULL, 10),
        .first_seat = is_numbered ? number : 0,
        .last_seat = is_numbered ? number : most - 1,
        .is_launcher = true,
        .master = address_of_master(line),
    };
    return true;
}

/* As torchrun chooses: PYTHON_EXEC, or else its own by the name under which it was started, which
 * tells a virtual environment. */
char *torchrun_python(void)
{
    if (getenv("PYTHON_EXEC"))
        return memory_strdup(getenv("PYTHON_EXEC"));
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
    struct path program = link_target(AT_FDCWD, path_of("/proc/%d/exe", getppid()).text);
    return memory_strdup(program.text[0] ? program.text : "python3");
}
