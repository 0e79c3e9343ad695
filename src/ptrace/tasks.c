#include "ptrace/tasks.h"

#include <fcntl.h>
#include <math.h>
#include <sched.h>
#include <unistd.h>

#include "base/clock.h"
#include "python/interpreter.h"

#define WALK_NS (100 * NS_PER_MS)
enum {
    MOST_PROBES = 64,
    WALK_REST = 500, /* the pause after a walk, as a multiple of its cost */
};

static int open_in(pid_t pid, pid_t tid, const char *name)
{
    return open(path_of("/proc/%d/task/%d/%s", pid, tid, name).text, O_RDONLY | O_CLOEXEC);
}

static void add_thread(struct tasks *tasks, pid_t pid, pid_t tid)
{
    bool added;
    struct thread *thread = map_add(&tasks->threads, &tid, &added);
    if (!added)
        return;
    *thread = (struct thread){tid,
                              pid,
                              open_in(pid, tid, "stat"),
                              open_in(pid, tid, "schedstat"),
                              -1,
                              -1,
                              .stop.tid = tid};
    *array_push(&tasks->fresh) = tid;
    /* Once a process has ended, an ordinary user can no longer open this. */
    if (tid == pid)
        thread->io_fd = open_in(pid, tid, "io");
}

/* LeakSanitizer and crash reporters inspect a process from a clone that sends no signal when it
 * ends. They fail if a thread is ours at that moment. */
static void add_process(struct tasks *tasks, pid_t pid)
{
    struct proc_stat stat;
    if (map_find(&tasks->processes, &pid) || !proc_stat_read(pid, &stat))
        return;
    struct process *parent = map_find(&tasks->processes, &(pid_t){(pid_t)stat.field[STAT_PARENT]});
    if (parent && stat.field[STAT_EXIT_SIGNAL] == 0) {
        parent->inspector = pid;
        return;
    }
    ((struct process *)map_add(&tasks->processes, &pid, NULL))->parent =
        (pid_t)stat.field[STAT_PARENT];
    add_thread(tasks, pid, pid);
    if (tasks->mailbox)
        note_post(tasks->mailbox,
                  &(struct note){NOTE_EXEC, NO_PAYLOAD, .pid = pid, .time_ns = now_ns()});
}

/* Whoever adopts an orphan of the application is an ancestor of firn. */
static bool is_our_orphan(const struct tasks *tasks, pid_t pid, pid_t parent)
{
    bool is_adopted = false;
    if (!*tasks->marker)
        return false;
    array_each (ancestor, &tasks->ancestors)
        is_adopted |= *ancestor == parent;
    struct buffer environment = {0};
    if (is_adopted)
        proc_read_all(pid, "environ", &environment);
    bool is_ours = memmem(buffer_text(&environment), environment.size, tasks->marker,
                          strlen(tasks->marker) + 1);
    buffer_free(&environment);
    return is_ours;
}

/* False if no task has that ID. */
static bool probe(struct tasks *tasks, pid_t tid)
{
    struct proc_text status;
    if (proc_read(path_of("/proc/%d/status", tid), &status) <= 0)
        return false;
    pid_t pid = (pid_t)proc_number(&status, "\nTgid:");
    pid_t parent = (pid_t)proc_number(&status, "\nPPid:");
    if (map_find(&tasks->processes, &pid))
        add_thread(tasks, pid, tid);
    else if (pid == tid &&
             (map_find(&tasks->processes, &parent) || is_our_orphan(tasks, pid, parent)))
        add_process(tasks, pid);
    return true;
}

static void walk(struct tasks *tasks)
{
    pid_list threads = {0}, children = {0};
    for (size_t i = 0; i < tasks->processes.count; i++) {
        pid_t pid = ((struct process *)tasks->processes.entries)[i].key;
        threads.count = children.count = 0;
        proc_list_threads(pid, &threads);
        array_each (tid, &threads) {
            add_thread(tasks, pid, *tid);
            proc_list_children(pid, *tid, &children);
        }
        array_each (child, &children)
            add_process(tasks, *child);
    }
    array_free(&threads);
    array_free(&children);
}

static int64_t read_last_pid(const struct tasks *tasks)
{
    struct proc_text text;
    return proc_read_again(tasks->last_pid_fd, &text) > 0 ? strtoll(text.text, NULL, 10) : -1;
}

/* The kernel hands out IDs in order, so only those after the last one can be new. A task has its ID
 * a moment before its files, so the newest gets a second try. A walk finds what that misses. */
void tasks_discover(struct tasks *tasks)
{
    int64_t newest = read_last_pid(tasks), first = tasks->last_pid + 1;
    if (tasks->last_was_absent)
        probe(tasks, (pid_t)tasks->last_pid);
    tasks->last_was_absent = false;
    for (int64_t id = first > newest - MOST_PROBES ? first : newest - MOST_PROBES; id <= newest;
         id++)
        tasks->last_was_absent = !probe(tasks, (pid_t)id);
    tasks->may_have_missed |= newest != tasks->last_pid || newest < 0;
    tasks->last_pid = newest;
    if (!tasks->may_have_missed || now_ns() < tasks->walk_at_ns)
        return;
    int64_t spent_ns = -clock_ns(CLOCK_THREAD_CPUTIME_ID);
    walk(tasks);
    spent_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID);
    tasks->walk_at_ns = now_ns() + WALK_NS + WALK_REST * spent_ns;
    tasks->may_have_missed = newest >= first; /* those may still lack their files */
}

void tasks_init(struct tasks *tasks, pid_t root, struct mailbox *mailbox, const char *marker)
{
    *tasks = (struct tasks){
        .processes = MAP_OF(struct process),
        .threads = MAP_OF(struct thread),
        .mailbox = mailbox,
        .marker = marker,
        .last_pid_fd = open("/proc/sys/kernel/ns_last_pid", O_RDONLY | O_CLOEXEC),
        .own_sched_fd = open("/proc/self/sched", O_RDONLY | O_CLOEXEC),
        .may_have_missed = true,
    };
    for (pid_t pid = getpid(); pid; pid = proc_parent(pid))
        *array_push(&tasks->ancestors) = pid;
    tasks->last_pid = read_last_pid(tasks);
    add_process(tasks, root);
}

void tasks_take_baseline(struct tasks *tasks)
{
    walk(tasks);
    map_each (struct thread, thread, &tasks->threads)
        schedstat_read(thread->schedstat_fd, &thread->seen);
    map_each (struct process, process, &tasks->processes) {
        int64_t cpu_ns = proc_cpu_ns(process->key);
        if (cpu_ns >= 0)
            process->sampled_ns = process->known_cpu_ns = cpu_ns;
    }
}

void tasks_forget(struct tasks *tasks, struct thread *thread)
{
    struct process *process = map_find(&tasks->processes, &thread->key);
    if (process) {
        mappings_free(&process->mappings);
        traffic_free(&process->traffic);
        interpreter_free(process->python.interpreter);
        map_remove(&tasks->processes, process);
    }
    array_free(&thread->python_blocks);
    close(thread->stat_fd);
    close(thread->schedstat_fd);
    close(thread->io_fd);
    close(thread->sched_fd);
    map_remove(&tasks->threads, thread);
}

void tasks_free(struct tasks *tasks)
{
    while (tasks->threads.count)
        tasks_forget(tasks, tasks->threads.entries);
    map_free(&tasks->threads);
    map_free(&tasks->processes);
    array_free(&tasks->ancestors);
    array_free(&tasks->fresh);
    close(tasks->last_pid_fd);
    close(tasks->own_sched_fd);
}

void tasks_tell_mappings(struct tasks *tasks, const struct thread *thread, uint64_t address,
                         int64_t time_ns)
{
    struct process *process = map_find(&tasks->processes, &thread->pid);
    if (process && tasks->mailbox)
        mappings_update(&process->mappings, thread->pid, thread->key, address, time_ns,
                        tasks->mailbox);
}

bool thread_copy_stack(const struct thread *thread, const struct python_stack *python,
                       const uint64_t registers[REGISTER_COUNT], struct mailbox *mailbox,
                       struct note *note)
{
    note->pc = registers[REGISTER_PC];
    struct payload *payload = payload_claim(mailbox, note);
    if (!payload)
        return false;
    memcpy(payload->registers, registers, sizeof payload->registers);
    payload->floats.may_be_denormal = false;
    /* The kernel stops where readable memory ends: a coroutine's stack may end anywhere. */
    size_t room = sizeof payload->bytes - (python ? python_packed_size(&python->head) : 0);
    ssize_t copied = proc_copy_memory(thread->key, registers[REGISTER_SP], payload->bytes, room);
    payload->size = copied > 0 ? (uint64_t)copied : 0;
    if (python)
        payload->python_size = python_pack(python, payload->bytes + payload->size);
    return true;
}

bool schedstat_read(int fd, struct schedstat *schedstat)
{
    struct proc_text text;
    if (proc_read_again(fd, &text) <= 0)
        return false;
    char *rest = text.text;
    schedstat->cpu_ns = strtoll(rest, &rest, 10);
    schedstat->waiting_ns = strtoll(rest, &rest, 10);
    schedstat->timeslices = strtoll(rest, &rest, 10);
    return true;
}

bool thread_read_io(struct thread *thread, struct io_counts *counts)
{
    if (thread->io_fd < 0)
        thread->io_fd = open_in(thread->pid, thread->key, "io");
    return io_counts_read(thread->io_fd, counts);
}

bool thread_refresh(struct thread *thread, struct proc_stat *stat)
{
    thread->letter = 'X';
    if (!proc_stat_read_again(thread->stat_fd, stat))
        return false;
    thread->letter = stat->state;
    thread->cpu = (int)stat->field[STAT_CPU];
    thread->faults = stat->field[STAT_MINOR] + stat->field[STAT_MAJOR];
    thread->virtual_bytes = stat->field[STAT_VIRTUAL_BYTES];
    thread->image = stat->field[STAT_STACK_START];
    thread->system_ticks = stat->field[STAT_SYSTEM];
    return true;
}

bool thread_is_runnable(struct thread *thread)
{
    struct proc_stat stat;
    return thread_refresh(thread, &stat) && stat.state == 'R';
}

/* Of /proc/PID/sched, whose lines are a name, spaces, a colon and a number. NaN if it lacks one. */
static double sched_field(const struct proc_text *text, const char *name)
{
    const char *line = strstr(text->text, name), *colon = line ? strchr(line, ':') : NULL;
    return colon ? strtod(colon + 1, NULL) : NAN;
}

/* A thread is on a CPU while it has come there more often than it has left. One on our CPU has
 * left, and se.exec_start tells when, in milliseconds. */
bool thread_was_waiting(const struct tasks *tasks, struct thread *thread, int64_t time_ns)
{
    struct proc_text text;
    if (thread->sched_fd < 0)
        thread->sched_fd = open_in(thread->pid, thread->key, "sched");
    proc_read_again(thread->sched_fd, &text);
    if (thread->cpu != sched_getcpu())
        return sched_field(&text, "\nnr_switches") >= (double)thread->seen.timeslices;
    double left_ms = sched_field(&text, "\nse.exec_start");
    clock_ns(CLOCK_THREAD_CPUTIME_ID); /* brings our own up to date */
    int64_t since_ns = now_ns() - time_ns;
    proc_read_again(tasks->own_sched_fd, &text);
    return (sched_field(&text, "\nse.exec_start") - left_ms) * NS_PER_MS > (double)since_ns;
}
