/* firn-agent: runs the collectors of one application. It starts with all signals blocked. */
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/collector.h"
#include "base/clock.h"
#include "process/descriptors.h"
#include "process/growth.h"
#include "process/procfs.h"
#include "process/signals.h"

#define LINK_FD STDIN_FILENO
#define RARE_FLUSH_NS (30 * NS_PER_S)
#define ORPHAN_POLL_NS (50 * NS_PER_MS)
/* Events of different CPUs reach their rings within this much of their time stamps. */
#define SETTLING_NS (5 * NS_PER_MS)

struct agent {
    struct agent_orders orders;
    struct recording recording;
    void *states[MOST_COLLECTORS]; /* NULL for a collector that has no part in this run */
    struct accounts closing;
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
    int64_t now = now_ns();
    int64_t jitter_ns = (int64_t)(hash_bytes(&now, sizeof now) % (RARE_FLUSH_NS / 2));
    agent->flush_at_ns = now + (agent->orders.flushes_rarely ? RARE_FLUSH_NS - jitter_ns
                                                             : NS_PER_S - 50 * NS_PER_MS);
}

static int open_all(struct agent *agent, struct error *err)
{
    struct recording *recording = &agent->recording;
    for (size_t i = 0; collectors[i] && !recording->failure.text[0]; i++)
        agent->states[i] = collectors[i]->open(recording);
    *err = recording->failure;
    return err->text[0] ? -1 : 0;
}

static void drain_all(struct agent *agent, bool is_last)
{
    for (size_t i = 0; collectors[i]; i++) {
        const struct collector *collector = collectors[i];
        if (agent->states[i] && is_last && collector->finish)
            collector->finish(agent->states[i], &agent->recording);
        else if (agent->states[i] && collector->drain)
            collector->drain(agent->states[i], &agent->recording);
    }
}

/* It takes more than one round only to cross an edge of the window. */
static void write_all(struct agent *agent, struct round wanted)
{
    struct round round;
    do {
        round = recording_advance(&agent->recording, wanted);
        for (size_t i = 0; collectors[i]; i++)
            if (agent->states[i] && collectors[i]->write)
                collectors[i]->write(agent->states[i], &agent->recording, &round);
    } while (round.end_ns < wanted.end_ns);
}

static void close_all(struct agent *agent)
{
    for (size_t i = MOST_COLLECTORS; i-- > 0;)
        if (agent->states[i] && collectors[i]->close)
            collectors[i]->close(agent->states[i]);
}

static int poll_all(struct agent *agent, struct error *err)
{
    struct recording *recording = &agent->recording;
    int64_t now = now_ns();
    bool flushes = now >= agent->flush_at_ns || journal_is_full(recording->journal);
    recording->wake_at_ns = now + NS_PER_S;
    drain_all(agent, false);
    write_all(agent, (struct round){.end_ns = now - SETTLING_NS, .flushes = flushes});
    if (!flushes)
        return 0;
    schedule_flush(agent);
    return journal_flush(recording->journal, err);
}

/* Nobody would ever stop the recording of a process to which firn had only attached. */
static bool goes_on_without_firn(const struct agent *agent)
{
    return !agent->orders.is_attached && process_runs(agent->orders.pid);
}

/* False if firn is gone. */
static bool read_link(struct agent *agent)
{
    union {
        struct accounts closing;
        struct signal_notice signal;
    } packet;
    ssize_t size = recv(LINK_FD, &packet, sizeof packet, 0);
    if (size == sizeof packet.signal)
        signals_drop_noticed(packet.signal);
    if (size == sizeof packet.closing) {
        agent->closing = packet.closing;
        agent->recording.closing = &agent->closing;
    }
    return size > 0;
}

/* Until firn says that the application has ended; if firn is gone, until it is seen to have. */
static int collect(struct agent *agent, struct error *err)
{
    struct recording *recording = &agent->recording;
    struct launch_notice launch;
    bool is_told = recv(LINK_FD, &launch, sizeof launch, 0) == sizeof launch;
    recording_launch(recording, is_told ? launch.time_ns : now_ns());
    schedule_flush(agent);
    size_t link = recording->wakers.count;
    recording_wake_on(recording, LINK_FD);
    struct pollfd *wakers = recording->wakers.items;
    int result = 0;
    while (!recording->closing && (wakers[link].fd >= 0 || goes_on_without_firn(agent))) {
        result |= poll_all(agent, err);
        if (wakers[link].fd < 0)
            recording_wake_at(recording, now_ns() + ORPHAN_POLL_NS);
        poll(wakers, link + 1, ms_until(recording->wake_at_ns));
        if (wakers[link].revents && !read_link(agent))
            wakers[link].fd = -1;
    }
    int64_t end_ns = now_ns();
    drain_all(agent, true);
    write_all(agent, (struct round){.end_ns = end_ns, .flushes = true, .is_last = true});
    recording_end(recording);
    return result | journal_flush(recording->journal, err);
}

static void record(struct agent *agent)
{
    struct recording *recording = &agent->recording;
    struct error err;
    report((struct agent_report){.news = AGENT_READY,
                                 .limit = recording->limit,
                                 .needs = recording->needs},
           buffer_text(&recording->dropped));
    int result = collect(agent, &err);
    journal_close(recording->journal); /* readers now know that it has stopped growing */
    recording->journal = NULL;
    report((struct agent_report){.news = AGENT_DONE,
                                 .processes = attribution_spaces(recording->attribution)->ever_seen,
                                 .usage = recording->growth ? growth_usage(recording->growth)
                                                            : (struct usage){0}},
           result < 0 ? err.text : "");

    /* firn reads the files that we hold through /proc, and then hangs up. */
    char unused;
    while (recv(LINK_FD, &unused, 1, 0) > 0)
        continue;
}

int main(void)
{
    static struct agent agent;
    if (recv(LINK_FD, &agent.orders, sizeof agent.orders, MSG_TRUNC) != sizeof agent.orders) {
        fputs("firn-agent is started by 'firn run', from the same installation\n", stderr);
        return 2;
    }
    /* A launcher that aborts a job kills each rank's process group. */
    if (agent.orders.leaves_group)
        setpgid(0, 0);
    descriptors_raise_limit();
    struct error err;
    if (recording_open(&agent.recording, &agent.orders, &err) < 0) {
        report((struct agent_report){.news = AGENT_FAILED}, err.text);
        return 1;
    }
    int result = open_all(&agent, &err);
    if (result == 0)
        record(&agent);
    else
        report((struct agent_report){.news = AGENT_FAILED, .limit = agent.recording.limit},
               err.text);
    close_all(&agent);
    recording_free(&agent.recording);
    return result < 0;
}
