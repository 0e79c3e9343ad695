#include "agent/samplers/perf_events.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "machine/perf_access.h"
#include "process/cpu_mask.h"
#include "process/procfs.h"

/* A rank may spread over the whole node, so the rings of CPUs that come late share this. */
#define ALL_LATE_RINGS_BYTES MIB
#define LEAST_LATE_RING_BYTES (32 * KIB)
#define RETELLING_NS (250 * NS_PER_MS)
enum {
    FEW_CPUS = 32,
    SPARED_DESCRIPTORS = 2048, /* for the files of modules */
};

static struct cpu_mask mask_of_threads(const pid_list *threads)
{
    struct cpu_mask all = {0};
    array_each (tid, threads) {
        struct cpu_mask mask = cpu_mask_of(*tid);
        cpu_mask_add(&all, &mask);
    }
    return all;
}

static pid_list threads_of_tree(pid_t root)
{
    pid_list processes = {0}, threads = {0};
    proc_list_tree(root, &processes, &threads);
    array_free(&processes);
    return threads;
}

int perf_events_init(struct perf_events *events, const struct agent_orders *orders,
                     struct error *err)
{
    struct cpu_mask allowed = cpu_mask_of_cpuset();
    bool is_large = cpu_mask_count(&allowed) > FEW_CPUS;
    struct cpu_mask first = orders->ranks_on_node || is_large ? cpu_mask_of(orders->pid) : allowed;
    *events = (struct perf_events){orders->pid, orders->is_attached,
                                   .wake_fd = epoll_create1(EPOLL_CLOEXEC)};
    events->allowed_cpus = (size_t)cpu_mask_count(&allowed);
    if (events->is_attached) {
        pid_list threads = threads_of_tree(events->pid);
        first = threads.count ? mask_of_threads(&threads) : allowed;
        events->allowed_cpus = (size_t)sysconf(_SC_NPROCESSORS_ONLN);
        array_free(&threads);
    }
    for (int cpu = 0; cpu < MASK_CPUS; cpu++)
        if (cpu_mask_has(&first, cpu))
            *array_push(&events->cpus) = cpu;
    return events->wake_fd < 0 || !events->cpus.count
               ? error_errno(err, "cannot prepare perf events")
               : 0;
}

void perf_events_remove_from(struct perf_events *events, size_t first_kind)
{
    while (events->kinds.count > first_kind) {
        struct perf_kind *kind = &events->kinds.items[--events->kinds.count];
        array_each (stream, &kind->streams)
            perf_ring_close(&stream->ring);
        array_free(&kind->streams);
    }
}

void perf_events_free(struct perf_events *events)
{
    perf_events_remove_from(events, 0);
    array_free(&events->kinds);
    array_free(&events->cpus);
    close(events->wake_fd);
}

/* The descriptor of the ring that this kind is to write to on that CPU, or -1 if there is none. */
static int ring_for(const struct perf_events *events, const struct perf_kind *kind, int cpu)
{
    const struct perf_kind *owner =
        kind->ring_of == OWN_RING ? kind : &events->kinds.items[kind->ring_of];
    array_each (stream, &owner->streams)
        if (stream->cpu == cpu && stream->ring.control)
            return stream->ring.fd;
    return -1;
}

/* A kind's first stream on a CPU maps a ring, unless the kind writes to another's. */
static bool give_ring(const struct perf_events *events, const struct perf_kind *kind,
                      struct stream *stream)
{
    int ring_fd = ring_for(events, kind, stream->cpu);
    if (ring_fd >= 0)
        return ioctl(stream->ring.fd, PERF_EVENT_IOC_SET_OUTPUT, ring_fd) == 0;
    return kind->ring_of == OWN_RING &&
           perf_ring_map(&stream->ring, 2 * (size_t)kind->attr.wakeup_watermark) == 0;
}

static int open_stream(struct perf_events *events, struct perf_kind *kind, pid_t tid, int cpu,
                       struct error *err)
{
    struct stream stream = {
        .ring.fd = perf_open(&kind->attr, tid, cpu, err), .cpu = cpu, .is_stand_in = tid == 0};
    if (stream.ring.fd < 0 && errno == EINVAL) {
        kind->attr.read_format &= ~READ_FORMAT_LOST;
        stream.ring.fd = perf_open(&kind->attr, tid, cpu, err);
    }
    if (stream.ring.fd < 0)
        return -1;
    if (!give_ring(events, kind, &stream)) {
        close(stream.ring.fd);
        errno = ENOMEM;
        return error_set(err,
                         "the limit on locked memory (ulimit -l) leaves no room for perf's rings");
    }
    *array_push(&kind->streams) = stream;
    /* Edge-triggered: once the application is gone, the descriptor stays hung up. */
    epoll_ctl(events->wake_fd, EPOLL_CTL_ADD, stream.ring.fd,
              &(struct epoll_event){.events = EPOLLIN | EPOLLET});
    return 0;
}

int perf_events_add(struct perf_events *events, struct perf_kind kind, struct error *err)
{
    size_t number = events->kinds.count;
    kind.attr.disabled = 1;
    kind.attr.enable_on_exec = kind.is_enabled;
    *array_push(&events->kinds) = kind;
    /* Any thread of a running process may end before it has all kinds, so the rings are ours. */
    pid_t tid = events->is_attached ? 0 : events->pid;
    array_each (cpu, &events->cpus) {
        if (open_stream(events, &events->kinds.items[number], tid, *cpu, err) < 0) {
            int code = errno;
            perf_events_remove_from(events, number);
            errno = code;
            return -1;
        }
        if (kind.needs_one_cpu)
            break;
    }
    return (int)number;
}

/* What a process did on a CPU without events, an exec above all, has gone untold. */
static void retell_mappings(struct event_queue *queue, pid_t pid, int64_t time_ns)
{
    struct buffer text = {0};
    int64_t seen_ns = now_ns();
    proc_read_all(proc_living_thread(pid), "maps", &text);
    if (text.size)
        event_add(queue, EVENT_UNMAP_ALL, pid, time_ns);
    event_add_mappings(queue, pid, time_ns, text.data, seen_ns);
    buffer_free(&text);
}

static size_t count_streams(const struct perf_events *events)
{
    size_t count = 0;
    array_each (kind, &events->kinds)
        count += kind->streams.count;
    return count;
}

size_t perf_events_most(void)
{
    size_t limit = (size_t)sysconf(_SC_OPEN_MAX);
    return limit / 2 < SPARED_DESCRIPTORS ? limit / 2 : limit - SPARED_DESCRIPTORS;
}

/* Only a thread that is born later inherits, so each living one needs its own. One that cannot have
 * them shows as unsampled time. */
static void extend_to(struct perf_events *events, int cpu, const pid_list *threads,
                      uint32_t ring_bytes)
{
    struct error ignored;
    *array_push(&events->cpus) = cpu;
    array_each (kind, &events->kinds) {
        kind->attr.disabled = !kind->is_enabled;
        kind->attr.enable_on_exec = 0;
        if (kind->attr.wakeup_watermark > ring_bytes / 2)
            kind->attr.wakeup_watermark = ring_bytes / 2;
        if (kind->attr.sample_stack_user > ring_bytes / 8)
            kind->attr.sample_stack_user = ring_bytes / 8;
        array_each (tid, threads)
            if (!kind->needs_one_cpu && count_streams(events) < perf_events_most())
                open_stream(events, kind, *tid, cpu, &ignored);
    }
}

void perf_events_follow(struct perf_events *events, struct event_queue *queue)
{
    if (events->cpus.count >= events->allowed_cpus || events->is_paused)
        return;
    int64_t start_ns = now_ns();
    pid_list processes = {0}, threads = {0};
    proc_list_tree(events->pid, &processes, &threads);
    struct cpu_mask missing = mask_of_threads(&threads);
    array_each (cpu, &events->cpus)
        cpu_mask_remove(&missing, *cpu);
    size_t count = (size_t)cpu_mask_count(&missing), ring_bytes = ALL_LATE_RINGS_BYTES / 4;
    while (ring_bytes * count > ALL_LATE_RINGS_BYTES && ring_bytes > LEAST_LATE_RING_BYTES)
        ring_bytes /= 2;
    if (count) {
        for (int cpu = 0; cpu < MASK_CPUS; cpu++)
            if (cpu_mask_has(&missing, cpu))
                extend_to(events, cpu, &threads, (uint32_t)ring_bytes);
        array_each (pid, &processes)
            retell_mappings(queue, *pid, start_ns);
    }
    array_free(&processes);
    array_free(&threads);
}

/* errno is ESRCH if the thread has ended. */
static int open_on_thread(struct perf_events *events, pid_t tid, struct error *err)
{
    array_each (kind, &events->kinds) {
        kind->attr.disabled = !kind->is_enabled;
        kind->attr.enable_on_exec = 0;
        array_each (cpu, &events->cpus)
            if ((!kind->needs_one_cpu || cpu == events->cpus.items) &&
                open_stream(events, kind, tid, *cpu, err) < 0)
                return -1;
    }
    return 0;
}

struct ranked_thread {
    pid_t tid;
    int64_t cpu_ns;
};

static int by_falling_cpu_time(const void *a, const void *b)
{
    const struct ranked_thread *first = a, *second = b;
    return COMPARE(second->cpu_ns, first->cpu_ns);
}

static void keep_busiest(pid_list *threads, size_t most)
{
    ARRAY(struct ranked_thread) ranked = {0};
    array_each (tid, threads) {
        struct proc_text schedstat;
        proc_read(path_of("/proc/%d/schedstat", *tid), &schedstat);
        *array_push(&ranked) = (struct ranked_thread){*tid, strtoll(schedstat.text, NULL, 10)};
    }
    array_sort(&ranked, by_falling_cpu_time);
    threads->count = 0;
    array_each (thread, &ranked)
        if (threads->count < most)
            *array_push(threads) = thread->tid;
    array_free(&ranked);
}

/* The threads are listed only once: one that is born meanwhile may have inherited the events, and
 * would count twice. */
int perf_events_attach(struct perf_events *events, const char **obstacle, struct error *err)
{
    pid_list threads = threads_of_tree(events->pid);
    size_t shares = perf_events_most() / (events->kinds.count * events->cpus.count);
    error_set(err, "it has ended");
    if (threads.count >= shares) { /* one share has gone to the stand-ins */
        keep_busiest(&threads, shares ? shares - 1 : 0);
        *obstacle = "the limit on open files (ulimit -Hn) leaves perf events only for the threads "
                    "that had used the most CPU time";
        error_set(err, "the limit on open files (ulimit -Hn) leaves no room for perf events");
    }
    int result = -1;
    array_each (tid, &threads) {
        if (open_on_thread(events, *tid, err) == 0)
            result = 0;
        else if (errno != ESRCH)
            *obstacle = "perf events were refused for some of the threads that were running";
    }
    array_free(&threads);
    return result;
}

void perf_events_tell_mappings(const struct perf_events *events, struct event_queue *queue)
{
    int64_t start_ns = now_ns();
    pid_list processes = {0}, threads = {0};
    proc_list_tree(events->pid, &processes, &threads);
    array_each (pid, &processes)
        retell_mappings(queue, *pid, start_ns);
    array_free(&processes);
    array_free(&threads);
}

static void switch_kind(const struct perf_kind *kind, bool is_on)
{
    array_each (stream, &kind->streams)
        if (!stream->is_stand_in)
            ioctl(stream->ring.fd, is_on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void perf_events_enable(struct perf_events *events, int kind, bool is_enabled)
{
    events->kinds.items[kind].is_enabled = is_enabled;
    if (!events->is_paused)
        switch_kind(&events->kinds.items[kind], is_enabled);
}

void perf_events_pause(struct perf_events *events, bool is_paused)
{
    events->is_paused = is_paused;
    array_each (kind, &events->kinds)
        if (kind->is_enabled)
            switch_kind(kind, !is_paused);
}

/* What a full ring has dropped may have been a mapping. */
static void make_up_for_losses(struct perf_events *events, struct event_queue *queue)
{
    array_each (kind, &events->kinds) {
        struct stream_reading *ring =
            kind->attr.mmap ? &events->kinds.items[kind->ring_of].reading : NULL;
        if (!ring || !ring->has_overflowed || now_ns() - events->retold_ns < RETELLING_NS)
            continue;
        ring->has_overflowed = false;
        events->retold_ns = now_ns();
        perf_events_tell_mappings(events, queue);
    }
}

void perf_events_drain(struct perf_events *events, struct event_queue *queue)
{
    struct epoll_event woken[64];
    while (epoll_wait(events->wake_fd, woken, COUNT_OF(woken), 0) == COUNT_OF(woken))
        continue;
    array_each (kind, &events->kinds)
        array_each (stream, &kind->streams)
            if (stream->ring.control)
                stream_drain(stream, &kind->reading, queue);
    make_up_for_losses(events, queue);
}

struct stream_totals perf_events_totals(const struct perf_events *events, int kind)
{
    struct stream_totals sum = {0};
    array_each (stream, &events->kinds.items[kind].streams) {
        struct stream_totals totals = stream_totals(stream);
        sum.count += totals.count;
        sum.running_ns += totals.running_ns;
        sum.lost_samples += totals.lost_samples;
    }
    return sum;
}
