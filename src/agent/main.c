/* firn-agent: the collector beside one application. firn starts it with all signals blocked. */
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/collector.h"
#include "agent/counters.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "process/accounts.h"
#include "process/descriptors.h"

#define LINK_FD STDIN_FILENO
#define RARE_FLUSH_NS (30 * NS_PER_S)
enum {
    WATCHFUL_POLL_MS = 50
};

static const struct sampler_backend *const backends[] = {&perf_sampler, &timer_sampler,
                                                         &no_sampler};

struct agent {
    struct agent_orders orders;
    struct sampler sampler;
    struct journal_writer *journal;
    struct modules *modules;
    struct collector *collector;
    struct mpi_watch *mpi;       /* NULL outside a parallel job */
    struct copy_watch *counting; /* NULL without --count-flops */
    struct counters *counters;
    int64_t flush_at_ns;
};

static void report(struct agent_report message, const char *detail)
{
    error_set(&message.detail, "%s", detail);
    send(LINK_FD, &message, sizeof message, MSG_NOSIGNAL);
}

/* The jitter keeps thousands of ranks from writing in the same instant. */
static void schedule_flush(struct agent *agent)
{
    int64_t now = now_ns(),
            jitter_ns = (int64_t)(hash_bytes(&now, sizeof now) % (RARE_FLUSH_NS / 2));
    agent->flush_at_ns = now + (agent->orders.flushes_rarely ? RARE_FLUSH_NS - jitter_ns
                                                             : NS_PER_S - 50 * NS_PER_MS);
}

static int poll_all(struct agent *agent, struct error *err)
{
    bool flushes = now_ns() >= agent->flush_at_ns || journal_is_full(agent->journal);
    collector_poll(agent->collector, flushes);
    counters_poll(agent->counters);
    mpi_watch_drain(agent->mpi, false);
    if (!flushes)
        return 0;
    schedule_flush(agent);
    mpi_watch_write(agent->mpi, false);
    return journal_flush(agent->journal, err);
}

static int ms_to_sleep(const struct agent *agent, bool is_orphan)
{
    int64_t due_ns = counters_due_ns(agent->counters), drain_ns = agent->sampler.drain_at_ns;
    int ms = ms_until(due_ns < drain_ns ? due_ns : drain_ns);
    bool is_watchful = is_orphan || *agent->orders.trace.text || agent->counting;
    return is_watchful && ms > WATCHFUL_POLL_MS ? WATCHFUL_POLL_MS : ms;
}

/* Until firn says that the application has ended; if firn is gone, until it is seen to have. */
static int collect(struct agent *agent, struct error *err)
{
    struct pollfd watched[] = {{LINK_FD, POLLIN, 0}, {agent->sampler.wake_fd, POLLIN, 0}};
    struct pollfd *link = &watched[0];
    struct accounts closing;
    int result = 0;
    schedule_flush(agent);
    while (link->fd >= 0 || process_runs(agent->orders.pid)) {
        poll(watched, COUNT_OF(watched), ms_to_sleep(agent, link->fd < 0));
        if (link->revents && recv(LINK_FD, &closing, sizeof closing, 0) == sizeof closing)
            break;
        if (link->revents)
            link->fd = -1;
        result |= poll_all(agent, err);
    }
    if (agent->counting)
        collector_poll(agent->collector, false); /* for the last reading of the FLOPs */
    counters_finish(agent->counters, link->fd >= 0 ? &closing : NULL);
    copy_watch_explain(agent->counting, link->fd >= 0 ? closing.totals[SOURCE_CPU_NS] : 0,
                       agent->journal);
    mpi_watch_write(agent->mpi, true);
    mpi_watch_drain(agent->mpi, true);
    collector_finish(agent->collector);
    return result | journal_flush(agent->journal, err);
}

static void get_ready(struct agent *agent)
{
    struct buffer dropped = {0};
    buffer_add_text(&dropped, agent->sampler.dropped_events.text);
    agent->modules = modules_new(agent->journal);
    if (agent->orders.counts_flops && agent->sampler.backend != &no_sampler)
        agent->counting = copy_watch_open(agent->sampler.backend == &perf_sampler,
                                          agent->orders.ranks_on_node > 0);
    agent->collector =
        collector_new(&agent->sampler, agent->counting, agent->modules, agent->journal);
    if (agent->orders.counts_mpi)
        agent->mpi = mpi_watch_open(agent->modules, agent->journal, agent->orders.trace.text);
    agent->counters = counters_open(&agent->orders, &agent->sampler, agent->counting, agent->mpi,
                                    agent->journal, &dropped);
    report((struct agent_report){.news = AGENT_READY,
                                 .mailbox_fd = agent->sampler.mailbox_fd,
                                 .counts_fd = agent->counting ? copy_watch_fd(agent->counting) : 0,
                                 .stats_fd = agent->mpi ? mpi_watch_fd(agent->mpi) : 0},
           buffer_text(&dropped));
    buffer_free(&dropped);
}

static int record(struct agent *agent, struct error *err)
{
    agent->journal = journal_open(agent->orders.journal.text, agent->orders.rank, err);
    if (!agent->journal)
        return -1;
    get_ready(agent);
    int result = collect(agent, err);
    journal_close(agent->journal);
    report((struct agent_report){.news = AGENT_DONE,
                                 .processes = collector_processes(agent->collector)},
           result < 0 ? err->text : "");

    /* firn reads the files that we hold through /proc, and then hangs up. */
    char unused;
    while (recv(LINK_FD, &unused, 1, 0) > 0)
        continue;
    counters_close(agent->counters);
    mpi_watch_close(agent->mpi);
    copy_watch_close(agent->counting);
    collector_free(agent->collector);
    modules_free(agent->modules);
    return 0;
}

int main(void)
{
    static struct agent agent = {.sampler.wake_fd = -1};
    struct sampler *sampler = &agent.sampler;
    if (recv(LINK_FD, &agent.orders, sizeof agent.orders, MSG_TRUNC) == sizeof agent.orders)
        for (size_t i = 0; i < COUNT_OF(backends); i++)
            if (text_equal(agent.orders.sampler, backends[i]->name))
                sampler->backend = backends[i];
    if (!sampler->backend) {
        fputs("firn-agent is started by 'firn run', from the same installation\n", stderr);
        return 2;
    }
    /* A launcher that aborts a job kills each rank's process group. */
    if (agent.orders.ranks_on_node)
        setpgid(0, 0);
    descriptors_raise_limit();
    struct error err;
    int result = sampler->backend->open(sampler, &agent.orders, &err);
    if (result == 0)
        result = record(&agent, &err);
    if (result < 0)
        report((struct agent_report){.news = AGENT_FAILED}, err.text);
    sampler->backend->close(sampler);
    return result < 0;
}
