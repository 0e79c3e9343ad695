/* firn-sensors: reads a node's sensors for one run. firn starts it with all signals blocked. */
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "monitor/push.h"
#include "monitor/recorder.h"
#include "monitor/spool.h"
#include "wire/pace.h"
#include "wire/sensor_link.h"

#define LINK_FD STDIN_FILENO
/* The job waits for the first readings, and its summary for the last. */
#define FIRST_PATIENCE_NS (20 * NS_PER_MS)
#define PATIENCE_NS (100 * NS_PER_MS)
#define RARE_FLUSH_NS (30 * NS_PER_S)

static struct {
    struct sensor_orders orders;
    struct job_process job;
    struct node_view node;
    struct recorder recorder;
    struct push *push;
    struct sensor_report report;
    int64_t flush_at_ns;
} self;

static int64_t width_at(int64_t age_ns)
{
    return self.orders.interval_ns ? self.orders.interval_ns : pace_ns(age_ns);
}

/* However rarely they are kept, readings are taken each second: a power is integrated, and a
 * counter may wrap. */
static int64_t next_tick(int64_t age_ns)
{
    int64_t width_ns = width_at(age_ns), kept_ns = (age_ns / width_ns + 1) * width_ns,
            second_ns = (age_ns / NS_PER_S + 1) * NS_PER_S;
    return width_ns > NS_PER_S && second_ns < kept_ns ? second_ns : kept_ns;
}

/* The first and the last readings pass a tick of 0, so that they are kept at any interval. */
static void take_readings(int64_t tick_ns, int64_t patience_ns)
{
    int64_t width_ns = width_at(tick_ns);
    node_read(&self.node, patience_ns);
    bool has_newcomer = self.node.has_newcomer; /* a counter's total starts at its first reading */
    if (tick_ns % width_ns == 0 || has_newcomer)
        recorder_add_node(&self.recorder, &self.node, width_ns);
    if (tick_ns % (self.orders.interval_ns ? width_ns : NS_PER_S) == 0 || has_newcomer)
        push_add_node(self.push, &self.node);
    if (tick_ns && now_ns() < self.flush_at_ns)
        return;
    journal_flush(self.recorder.journal, &self.report.recording);
    self.flush_at_ns = now_ns() + (self.orders.flushes_rarely ? RARE_FLUSH_NS : NS_PER_S / 2);
}

static void take_mark(const struct mark *mark, uid_t sender)
{
    struct readings made = {0};
    node_take_mark(&self.node, mark, sender, &made);
    recorder_add(&self.recorder, &made, 0);
    push_add(self.push, &made);
    readings_free(&made);
}

static void take_spooled_marks(void)
{
    mark_list marks = spool_take(spool_path(self.orders.run.text).text);
    array_each (mark, &marks)
        take_mark(mark, self.job.uid);
    array_free(&marks);
}

static void receive_mark(int listener)
{
    struct mark mark;
    uid_t sender;
    if (marks_receive(listener, &mark, &sender))
        take_mark(&mark, sender);
    else
        take_spooled_marks();
}

/* From here on a sender fails, and so knows to use the spool. */
static void stop_listening(int listener)
{
    shutdown(listener, SHUT_RD);
    while (recv(listener, &(char){0}, 1, MSG_PEEK) >= 0)
        receive_mark(listener);
}

static void start_pushing(void)
{
    const struct sensor_orders *orders = &self.orders;
    struct push_options options = {
        push_server(orders->push_url.text, *orders->ca_file.text ? orders->ca_file.text : NULL),
        orders->host, orders->jobid, (size_t)orders->push_buffer_bytes};
    if (*orders->push_url.text)
        self.push = push_open(&options, &self.report.pushing);
}

static void end_pushing(void)
{
    struct push_state state = push_drain(self.push);
    if (state.waiting + state.dropped)
        error_set(&self.report.pushing, "%" PRId64 " samples were not pushed: %s",
                  state.waiting + state.dropped,
                  state.failure.text[0] ? state.failure.text
                  : state.waiting       ? "the server did not answer in time"
                                        : "the buffer ran over while the server was away");
}

static void watch(int listener)
{
    struct pollfd watched[] = {{LINK_FD, POLLIN}, {listener, POLLIN}};
    int64_t start_ns = now_ns();
    node_open(&self.node, self.orders.run.text, &self.job);
    take_readings(0, FIRST_PATIENCE_NS);
    send(LINK_FD, &self.report, sizeof self.report, MSG_NOSIGNAL);
    start_pushing();
    push_add_node(self.push, &self.node);
    take_spooled_marks();
    for (int64_t tick_ns = next_tick(0); !watched[0].revents;) {
        if (watched[1].revents)
            receive_mark(listener);
        if (now_ns() - start_ns >= tick_ns) {
            take_readings(tick_ns, PATIENCE_NS);
            tick_ns = next_tick(now_ns() - start_ns);
        }
        poll(watched, COUNT_OF(watched), ms_until(start_ns + tick_ns));
    }
    stop_listening(listener);
    take_readings(0, PATIENCE_NS);
    recorder_note_unheard(&self.recorder, &self.node);
    journal_flush(self.recorder.journal, &self.report.recording);
    recorder_close(&self.recorder);
    end_pushing();
}

int main(void)
{
    const struct sensor_orders *orders = &self.orders;
    if (recv(LINK_FD, &self.orders, sizeof self.orders, MSG_TRUNC) != sizeof self.orders) {
        fputs("firn-sensors is started by 'firn run', from the same installation\n", stderr);
        return 2;
    }
    setpgid(0, 0); /* a launcher that aborts a job kills each rank's process group */
    self.job = (struct job_process){
        0, getuid(), orders->jobid, orders->user, orders->partition, orders->nodes};
    struct error ignored;
    int listener = marks_listen(orders->run.text, &ignored);
    bool node_is_taken = listener < 0 && errno == EADDRINUSE;
    if (!node_is_taken && recorder_open(&self.recorder, orders->journal.text, orders->host,
                                        &self.report.recording) == 0)
        watch(listener);
    self.report.is_last = true;
    send(LINK_FD, &self.report, sizeof self.report, MSG_NOSIGNAL);
    /* Left unread, what firn has sent would make the socket discard our report. */
    recv(LINK_FD, &(char){0}, 1, MSG_DONTWAIT);
    _exit(0);
}
