#include "job/launch/agent_client.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/text.h"
#include "job/installed.h"
#include "ptrace/sampler.h"
#include "wire/mailbox.h"
#include "wire/markers.h"

enum {
    PATIENCE_MS = 15000
};

static void exec_agent(const void *path)
{
    execl(path, FILE_AGENT, (char *)NULL);
    struct agent_report report = {.news = AGENT_FAILED};
    error_errno(&report.detail, "cannot start '%s'", (const char *)path);
    struct agent_orders unread; /* or closing the socket would discard our answer */
    recv(STDIN_FILENO, &unread, sizeof unread, 0);
    send(STDIN_FILENO, &report, sizeof report, MSG_NOSIGNAL);
}

/* LD_PRELOAD splits at spaces and colons. Such a library is named through a descriptor of
 * ours, which lasts as long as firn does. */
static void add_library(struct buffer *preload, struct path library)
{
    if (strpbrk(library.text, " :"))
        library = path_of("/proc/%d/fd/%d", getpid(), open(library.text, O_RDONLY | O_CLOEXEC));
    buffer_printf(preload, "%s%s", preload->size ? ":" : "", library.text);
}

static void meet_needs(struct buffer *environment, pid_t agent, const struct launch_needs *needs)
{
    /* A library that the user preloads keeps its place, unless it would hide calls from ours. */
    struct buffer preload = {0};
    for (const struct launch_need *need = needs->items; need < needs->items + needs->count; need++)
        if (need->goes_first && path_exists(installed_path(need->library).text))
            add_library(&preload, installed_path(need->library));
    const char *inherited = getenv("LD_PRELOAD");
    if (inherited && *inherited)
        buffer_printf(&preload, "%s%s", preload.size ? ":" : "", inherited);
    for (size_t i = needs->count; i-- > 0;) {
        const struct launch_need *need = &needs->items[i];
        struct path library = installed_path(need->library);
        if (!*need->library)
            buffer_printf(environment, "%s=/proc/%d/fd/%d%c", need->variable, agent, need->fd,
                          '\0');
        else if (need->goes_first || !path_exists(library.text))
            continue;
        else if (!*need->variable)
            add_library(&preload, library);
        else if (!getenv(need->variable))
            buffer_printf(environment, "%s=%s%c", need->variable, library.text, '\0');
    }
    if (preload.size > (inherited ? strlen(inherited) : 0))
        buffer_printf(environment, "LD_PRELOAD=%s%c", preload.data, '\0');
    buffer_free(&preload);
}

int agent_start(struct helper *agent, struct agent_orders *orders, struct buffer *environment,
                struct error *err)
{
    if (orders->preloads_timer && access(installed_path(TIMER_LIBRARY).text, R_OK) < 0)
        return error_errno(err, "cannot read '%s'", installed_path(TIMER_LIBRARY).text);
    if (helper_start(agent, exec_agent, installed_path(FILE_AGENT).text, err) < 0)
        return -1;
    struct agent_report report = {.news = AGENT_FAILED};
    if (!helper_send(agent, orders, sizeof *orders) ||
        !helper_receive(agent, &report, sizeof report, PATIENCE_MS))
        error_set(&report.detail, "the agent was killed or hung while it set up the %s sampler",
                  orders->sampler);
    orders->limit = report.limit;
    if (report.news != AGENT_READY) {
        helper_stop(agent);
        *err = report.detail;
        return -1;
    }
    meet_needs(environment, agent->pid, &report.needs);
    orders->states = report.needs.states_fd
                         ? path_of("/proc/%d/fd/%d", agent->pid, report.needs.states_fd)
                         : path_of("%s", "");
    *err = report.detail;
    return 0;
}

void agent_note_launch(const struct helper *agent, int64_t launch_ns)
{
    helper_send(agent, &(struct launch_notice){launch_ns}, sizeof(struct launch_notice));
}

bool agent_finish(const struct helper *agent, const struct accounts *closing,
                  struct agent_report *report)
{
    return helper_send(agent, closing, sizeof *closing) &&
           helper_receive(agent, report, sizeof *report, PATIENCE_MS);
}

/* The NAME=VALUE among the settings, or "". */
static const char *find_setting(const struct buffer *environment, const char *name)
{
    const char *setting = buffer_text(environment);
    while (*setting && !text_starts_with(setting, name))
        setting += strlen(setting) + 1;
    return setting;
}

static struct mailbox *map_mailbox(const char *path)
{
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    void *memory = mmap(NULL, sizeof(struct mailbox), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    return memory == MAP_FAILED ? NULL : memory;
}

void agent_sample_until_exit(const struct agent_orders *orders, const struct buffer *environment,
                             struct witnesses *witnesses, struct target *target)
{
    const char *timer = find_setting(environment, MAILBOX_VARIABLE "=");
    struct sampling_orders sampling = {
        .child = orders->pid,
        .target = target,
        .reach = orders->reach,
        .is_rank = orders->ranks_on_node > 0,
        .timer = *timer && !orders->preloads_timer ? map_mailbox(strchr(timer, '=') + 1) : NULL,
        .states = map_mailbox(orders->states.text),
        .marker = *timer ? timer : find_setting(environment, MARKERS_VARIABLE "="),
    };
    if (sampling.timer || sampling.states)
        ptrace_sample_until_exit(&sampling, witnesses);
    if (sampling.timer)
        munmap(sampling.timer, sizeof(struct mailbox));
    if (sampling.states)
        munmap(sampling.states, sizeof(struct mailbox));
}
