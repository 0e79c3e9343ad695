#include "monitor/monitor.h"

#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "format/labels.h"
#include "monitor/endpoint.h"
#include "monitor/exposition.h"

#define PATIENCE_NS (100 * NS_PER_MS)
#define FIRST_PATIENCE_NS (2 * NS_PER_S)
/* Sensors are read this often even without scrapes: power is integrated, and counters may wrap. */
#define LONGEST_REST_NS (10 * NS_PER_S)

struct monitor {
    const struct monitor_options *options;
    struct node_view node;
    struct endpoint *endpoint;
    struct push *push;
    struct buffer common;
    bool told_problem[SENSOR_COUNT], told_failure;
};

static void read_node(struct monitor *monitor, int64_t patience_ns)
{
    node_read(&monitor->node, patience_ns);
    if (monitor->push)
        readings_add(&monitor->node.derived, METRIC_PUSH_DROPPED, "",
                     (double)push_state(monitor->push).dropped);
}

static void write_page(struct buffer *out, void *context)
{
    struct monitor *monitor = context;
    struct readings merits = {0};
    const struct readings *batches[BATCH_COUNT + 1] = {&merits};
    read_node(monitor, PATIENCE_NS);
    node_add_merits(&monitor->node, &merits);
    for (size_t i = 0; i < BATCH_COUNT; i++)
        batches[i + 1] = node_batch(&monitor->node, i);
    exposition_add_page(out, batches, COUNT_OF(batches), buffer_text(&monitor->common));
    readings_free(&merits);
}

static void tell_changes(struct monitor *monitor)
{
    for (size_t i = 0; i < SENSOR_COUNT; i++) {
        const struct sensor_view *view = &monitor->node.sensors[i];
        if (view->problem && !monitor->told_problem[i])
            monitor->options->say("%s", view->problem);
        else if (view->is_overdue && !monitor->told_problem[i])
            monitor->options->say("the sensor '%s' does not answer", view->name);
        monitor->told_problem[i] = view->problem || view->is_overdue;
    }
    struct push_state state = push_state(monitor->push);
    if (state.failure.text[0] && !monitor->told_failure)
        monitor->options->say("%s; samples wait for it", state.failure.text);
    else if (!state.failure.text[0] && monitor->told_failure)
        monitor->options->say("the server answers again");
    monitor->told_failure = state.failure.text[0];
}

static void take_mark(struct monitor *monitor, int listener)
{
    struct mark mark;
    uid_t sender;
    struct readings made = {0};
    if (marks_receive(listener, &mark, &sender))
        node_take_mark(&monitor->node, &mark, sender, &made);
    push_add(monitor->push, &made);
    readings_free(&made);
}

static void work(struct monitor *monitor, int signals, int listener)
{
    struct endpoint *endpoint = monitor->endpoint;
    struct pollfd watched[] = {
        {signals, POLLIN}, {listener, POLLIN}, {endpoint ? endpoint_fd(endpoint) : -1, POLLIN}};
    int64_t interval_ns = monitor->options->interval_ns, due_ns = now_ns();
    while (!watched[0].revents) {
        if (watched[1].revents)
            take_mark(monitor, listener);
        if (now_ns() >= due_ns) {
            read_node(monitor, PATIENCE_NS);
            push_add_node(monitor->push, &monitor->node);
            tell_changes(monitor);
            due_ns += ((now_ns() - due_ns) / interval_ns + 1) * interval_ns;
        } else if (now_ns() - monitor->node.read_ns >= LONGEST_REST_NS) {
            read_node(monitor, PATIENCE_NS);
        }
        int serve_ms = endpoint ? endpoint_serve(endpoint) : INT32_MAX;
        int64_t rested_ns = monitor->node.read_ns + LONGEST_REST_NS;
        int read_ms = ms_until(due_ns < rested_ns ? due_ns : rested_ns);
        poll(watched, COUNT_OF(watched), serve_ms < read_ms ? serve_ms : read_ms);
    }
}

/* Before any thread starts, so that all of them block these. */
static int take_signals(void)
{
    sigset_t ending;
    sigemptyset(&ending);
    sigaddset(&ending, SIGINT);
    sigaddset(&ending, SIGTERM);
    sigprocmask(SIG_BLOCK, &ending, NULL);
    signal(SIGPIPE, SIG_IGN);
    return signalfd(-1, &ending, SFD_CLOEXEC);
}

int monitor_run(const struct monitor_options *options, struct error *err)
{
    static struct monitor monitor;
    monitor.options = options;
    int signals = take_signals();
    if (signals < 0)
        return error_errno(err, "cannot wait for signals");
    if (options->listen &&
        !(monitor.endpoint =
              endpoint_open(options->listen, (struct endpoint_page){write_page, &monitor}, err)))
        return -1;
    if (options->push.server.url && !(monitor.push = push_open(&options->push, err)))
        return -1;
    labels_add(&monitor.common, "hostname", options->push.host);
    int listener = marks_listen(NULL, err);
    if (listener < 0)
        options->say("%s; does another monitor run on this node?", err->text);
    node_open(&monitor.node, NULL, NULL);
    read_node(&monitor, FIRST_PATIENCE_NS);
    if (monitor.endpoint)
        options->say("serving http://%s/metrics", endpoint_address(monitor.endpoint));
    work(&monitor, signals, listener);
    struct push_state state = push_drain(monitor.push);
    if (state.waiting + state.dropped)
        options->say("%" PRId64 " samples never reached the server", state.waiting + state.dropped);
    return 0;
}
