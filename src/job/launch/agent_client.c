#include "job/launch/agent_client.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "job/installed.h"
#include "ptrace/sampler.h"
#include "wire/mailbox.h"
#include "wire/mpi_stats.h"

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
static void add_library(struct buffer *preload, const char *part)
{
    struct path library = installed_path(part);
    if (strpbrk(library.text, " :"))
        library = path_of("/proc/%d/fd/%d", getpid(), open(library.text, O_RDONLY | O_CLOEXEC));
    buffer_printf(preload, "%s%s", preload->size ? ":" : "", library.text);
}

static void add_settings(struct buffer *environment, pid_t agent, const struct agent_report *report,
                         bool preloads_timer)
{
    const struct {
        const char *part, *variable;
        int fd;
        bool is_preloaded;
    } libraries[] = {
        /* Before the timer, which then keeps its own signals from it. */
        {FILE_COUNTER, COUNTS_VARIABLE, report->counts_fd, true},
        {FILE_TIMER, MAILBOX_VARIABLE, report->mailbox_fd, preloads_timer},
        {FILE_MPI_LAYER, MPI_STATS_VARIABLE, report->stats_fd, true},
    };
    /* Ours go last, so that a library that the user preloads keeps its place. */
    struct buffer preload = {0};
    const char *inherited = getenv("LD_PRELOAD");
    buffer_add_text(&preload, inherited ? inherited : "");
    size_t users_part = preload.size;
    for (size_t i = 0; i < COUNT_OF(libraries); i++) {
        if (!libraries[i].fd)
            continue;
        if (libraries[i].is_preloaded && path_exists(installed_path(libraries[i].part).text))
            add_library(&preload, libraries[i].part);
        buffer_printf(environment, "%s=/proc/%d/fd/%d%c", libraries[i].variable, agent,
                      libraries[i].fd, '\0');
    }
    if (preload.size > users_part)
        buffer_printf(environment, "LD_PRELOAD=%s%c", preload.data, '\0');
    buffer_free(&preload);
}

int agent_start(struct helper *agent, const struct agent_orders *orders, struct buffer *environment,
                struct error *err)
{
    if (orders->preloads_timer && access(installed_path(FILE_TIMER).text, R_OK) < 0)
        return error_errno(err, "cannot read '%s'", installed_path(FILE_TIMER).text);
    if (helper_start(agent, exec_agent, installed_path(FILE_AGENT).text, err) < 0)
        return -1;
    struct agent_report report = {.news = AGENT_FAILED};
    if (!helper_send(agent, orders, sizeof *orders) ||
        !helper_receive(agent, &report, sizeof report, PATIENCE_MS))
        error_set(&report.detail, "the agent was killed or hung while it set up the %s sampler",
                  orders->sampler);
    if (report.news != AGENT_READY) {
        helper_stop(agent);
        *err = report.detail;
        return -1;
    }
    add_settings(environment, agent->pid, &report, orders->preloads_timer);
    *err = report.detail;
    return 0;
}

bool agent_finish(const struct helper *agent, const struct accounts *closing,
                  struct agent_report *report)
{
    return helper_send(agent, closing, sizeof *closing) &&
           helper_receive(agent, report, sizeof *report, PATIENCE_MS);
}

void agent_sample_until_exit(const struct agent_orders *orders, const struct buffer *environment,
                             struct witnesses *witnesses)
{
    const char *setting = buffer_text(environment), *name = MAILBOX_VARIABLE "=";
    while (*setting && !text_starts_with(setting, name))
        setting += strlen(setting) + 1;
    int fd =
        *setting && !orders->preloads_timer ? open(setting + strlen(name), O_RDWR | O_CLOEXEC) : -1;
    if (fd < 0)
        return;
    struct mailbox *mailbox =
        mmap(NULL, sizeof *mailbox, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    if (mailbox == MAP_FAILED)
        return;
    ptrace_sample_until_exit(orders->pid, mailbox, setting, witnesses);
    munmap(mailbox, sizeof *mailbox);
}
