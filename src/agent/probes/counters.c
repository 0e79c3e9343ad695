/* The collector of counters: it reads every counter of a rank at each interval. */
#include <linux/perf_event.h>
#include <math.h>

#include "agent/collector.h"
#include "base/memory.h"
#include "base/text.h"
#include "machine/perf_counter.h"
#include "process/growth.h"
#include "wire/pace.h"

/* Reading /proc costs in proportion to the threads: it may take this share of a core at most. */
#define MOST_COST 0.005
#define MOST_COST_ON_REQUEST 0.05
#define READINGS_AFTER_PAUSE 3

struct counter {
    const struct counter_order *order;
    struct perf_counter perf;
    int64_t series; /* its number in the journal; -1 before its first point */
    int64_t last;
    int64_t skipped; /* what it has grown in pauses */
    bool is_dropped;
};

struct counters {
    const struct agent_orders *orders;
    const struct recording *recording;
    struct journal_writer *journal;
    struct process_tree tree;
    ARRAY(struct counter) all;
    int64_t series_count;
    int64_t due_ns;              /* 0 until the launch */
    bool has_paused, was_paused; /* ever, and since the last reading */
};

static const char *unit_of(const struct counter_order *order)
{
    switch (order->source) {
    case SOURCE_CPU_NS:
    case SOURCE_MPI_NS:
        return "ns";
    case SOURCE_RESIDENT_BYTES:
    case SOURCE_READ_BYTES:
    case SOURCE_WRITTEN_BYTES:
        return "byte";
    case SOURCE_FLOPS:
        return "flop";
    default:
        return "count";
    }
}

static void declare(struct counters *counters, struct counter *counter, const char *caveat)
{
    const struct counter_order *order = counter->order;
    counter->series = counters->series_count++;
    journal_add(
        counters->journal,
        &(struct record){.type = RECORD_SERIES,
                         .series = {order->name, unit_of(order), caveat,
                                    order->source == SOURCE_RESIDENT_BYTES, order->requested}});
}

static int open_counter(const struct counters *counters, struct counter *counter, struct error *err)
{
    const struct counter_order *order = counter->order;
    if (order->source == SOURCE_UNKNOWN)
        return error_set(err, "this machine has no event of that name");
    if (order->source == SOURCE_MPI_NS && !counters->recording->mpi_ns.read)
        return error_set(err, "the MPI layer is not in use");
    if (order->source == SOURCE_PERF && counters->orders->is_attached)
        return error_set(err, "perf events are counted only in a command that 'firn run' starts");
    if (order->source == SOURCE_PERF && counters->orders->counters.avoids_perf)
        return error_set(err, "a security policy may kill whoever opens a perf event");
    if (order->source == SOURCE_PERF)
        return perf_counter_open(&counter->perf, order, counters->orders->pid, err);
    return 0;
}

static int64_t interval_ns(const struct counters *counters, int64_t now)
{
    int64_t chosen_ns = counters->orders->counters.interval_ns;
    return chosen_ns ? chosen_ns : pace_ns(now - counters->recording->launch_ns);
}

static void *counters_open(struct recording *recording)
{
    const struct agent_orders *orders = recording->orders;
    struct buffer *dropped = &recording->dropped;
    struct counters *counters = memory_new(1, sizeof *counters);
    *counters = (struct counters){orders, recording, recording->journal};
    for (int i = 0; i < orders->counters.count; i++) {
        struct counter *counter = array_push(&counters->all);
        struct error err;
        *counter = (struct counter){.order = &orders->counters.items[i], .series = -1};
        counter->is_dropped = open_counter(counters, counter, &err) < 0;
        if (counter->is_dropped && counter->order->requested) {
            declare(counters, counter, err.text);
            buffer_printf(dropped, "%s'%s' is not counted: %s", dropped->size ? "; " : "",
                          counter->order->name, err.text);
        }
    }
    return counters;
}

static void counters_close(void *state)
{
    struct counters *counters = state;
    array_each (counter, &counters->all)
        perf_counter_close(&counter->perf);
    array_free(&counters->all);
    process_tree_free(&counters->tree);
    free(counters);
}

struct reading {
    int64_t value; /* or UNKNOWN_COUNT */
    int64_t running_ns, enabled_ns;
    const char *caveat;
};

static struct reading read_work_events(const struct sampler *sampler)
{
    struct reading reading = {.value = UNKNOWN_COUNT, .running_ns = INT64_MAX, .caveat = ""};
    double sum = 0;
    for (size_t i = 0; sampler && i < sampler->work_event_count; i++) {
        const struct work_event_record *event = &sampler->work_events[i];
        if (text_equal(event->work, WORK_DRAM))
            continue;
        struct work_total_record total = sampler->backend->work_total(sampler, (int64_t)i);
        if (total.running_ns <= 0)
            return (struct reading){.value = UNKNOWN_COUNT};
        sum += (double)total.count * (double)event->weight *
               fmax(1, (double)total.task_ns / (double)total.running_ns);
        reading.value = (int64_t)sum;
        reading.enabled_ns = total.task_ns;
        if (total.running_ns < reading.running_ns)
            reading.running_ns = total.running_ns;
        if (*event->caveat)
            reading.caveat = event->caveat;
    }
    return sum > 0 ? reading : (struct reading){.value = UNKNOWN_COUNT}; /* they may never count */
}

static struct reading read_flops(const struct recording *recording)
{
    struct running_total counted = recording->counted_flops;
    struct reading reading = read_work_events(recording->sampler);
    if (reading.value == UNKNOWN_COUNT && counted.read &&
        (!recording->sampler->work_event_count || counted.read(counted.state) > 0))
        reading = (struct reading){
            counted.read(counted.state),
            .caveat =
                "it is scaled from windows in a counted copy, which read low where that is slower"};
    if (!window_is_whole_run(recording->window))
        reading.caveat = "it counts only in the part of the run that was sampled";
    return reading;
}

static struct reading read_perf(struct counter *counter)
{
    struct reading reading = {.value = perf_counter_read(&counter->perf), .caveat = ""};
    if (counter->order->one_core_type_of_several) {
        reading.caveat = "it counts on one type of core only";
        return reading;
    }
    if (counter->perf.misses_kernel && counter->order->encodings[0].type != PERF_TYPE_SOFTWARE)
        reading.caveat = "it leaves out the kernel, which this user may not watch";
    reading.running_ns = (int64_t)counter->perf.running_ns;
    reading.enabled_ns = (int64_t)counter->perf.enabled_ns;
    return reading;
}

static struct reading read_counter(const struct counters *counters, struct counter *counter,
                                   const struct accounts *accounts)
{
    enum counter_source source = counter->order->source;
    if (source == SOURCE_PERF)
        return read_perf(counter);
    if (source == SOURCE_FLOPS)
        return read_flops(counters->recording);
    struct running_total mpi = counters->recording->mpi_ns;
    if (source == SOURCE_MPI_NS)
        return (struct reading){mpi.read(mpi.state), .caveat = ""};
    return (struct reading){accounts->totals[source], .caveat = ""};
}

static void write_points(struct counters *counters, const struct accounts *accounts)
{
    struct journal_writer *journal = counters->journal;
    journal_add(journal,
                &(struct record){.type = RECORD_READING,
                                 .reading.time_ns = now_ns() - counters->recording->launch_ns});
    array_each (counter, &counters->all) {
        struct reading reading = counter->is_dropped ? (struct reading){UNKNOWN_COUNT}
                                                     : read_counter(counters, counter, accounts);
        if (reading.value < 0)
            continue;
        if (counter->series < 0)
            declare(counters, counter, reading.caveat);
        bool is_gauge = counter->order->source == SOURCE_RESIDENT_BYTES;
        if (counters->was_paused && !is_gauge)
            counter->skipped = reading.value - counter->last;
        /* A child that is being reaped is in nobody's accounts for a moment. */
        if (reading.value - counter->skipped > counter->last || is_gauge)
            counter->last = reading.value - counter->skipped;
        journal_add(journal, &(struct record){.type = RECORD_POINT,
                                              .point = {counter->series, counter->last}});
        if (reading.running_ns < reading.enabled_ns)
            journal_add(journal, &(struct record){.type = RECORD_COVERAGE,
                                                  .coverage = {counter->series, reading.running_ns,
                                                               reading.enabled_ns}});
    }
}

/* A pause ends just as the launcher is reaped. A reading that missed it would leave all the time of
 * its ranks to the next, so the largest of a few counts. */
static bool read_tree(struct counters *counters, double most_cost, struct accounts *accounts)
{
    bool is_read = false;
    for (int left = counters->was_paused ? READINGS_AFTER_PAUSE : 1; left; left--) {
        struct accounts reading;
        if (counters->was_paused)
            counters->tree.walk_at_ns = 0;
        if (!accounts_of_tree(&counters->tree, counters->orders->pid, most_cost, &reading))
            continue;
        if (!is_read || reading.totals[SOURCE_CPU_NS] >= accounts->totals[SOURCE_CPU_NS])
            *accounts = reading;
        is_read = true;
    }
    return is_read;
}

static void read_if_due(struct counters *counters)
{
    int64_t now = now_ns(), width_ns = interval_ns(counters, now);
    if (!counters->due_ns)
        counters->due_ns = counters->recording->launch_ns + width_ns;
    bool is_paused = counters->recording->is_paused, is_edge = is_paused != counters->was_paused;
    bool is_due = now >= counters->due_ns - width_ns / 50; /* a little early saves a wake-up */
    if (!is_edge && (is_paused || !is_due))
        return;
    if (is_edge)
        counters->due_ns = now;
    int64_t spent_ns = -thread_cpu_ns();
    double most = counters->orders->counters.interval_ns ? MOST_COST_ON_REQUEST : MOST_COST;
    struct accounts accounts;
    struct growth *growth = counters->recording->growth;
    if (growth)
        accounts = growth_read(growth);
    if (growth || read_tree(counters, most / 4, &accounts)) {
        write_points(counters, &accounts);
        counters->was_paused = is_paused;
        counters->has_paused |= is_paused;
    }
    spent_ns += thread_cpu_ns();
    int64_t earliest_ns = now + (int64_t)((double)spent_ns / most);
    counters->due_ns += width_ns;
    if (counters->due_ns < earliest_ns)
        counters->due_ns = earliest_ns > now + width_ns ? earliest_ns : now + width_ns;
}

static void counters_drain(void *state, struct recording *recording)
{
    struct counters *counters = state;
    read_if_due(counters);
    if (!recording->is_paused)
        recording_wake_at(recording, counters->due_ns);
}

static void counters_finish(void *state, struct recording *recording)
{
    struct counters *counters = state;
    struct accounts closing = recording->closing ? *recording->closing : accounts_unknown();
    if (counters->has_paused) /* the kernel's total has those of the ranks, which no reading saw */
        closing.totals[SOURCE_SWITCHES] = UNKNOWN_COUNT;
    write_points(counters, &closing);
    array_each (counter, &counters->all)
        if (counter->series < 0 && counter->order->requested)
            declare(counters, counter,
                    counter->order->source == SOURCE_PERF ? "it never got a counter"
                                                          : "it could not be read in this run");
}

const struct collector counters_collector = {
    .open = counters_open,
    .drain = counters_drain,
    .finish = counters_finish,
    .close = counters_close,
};
