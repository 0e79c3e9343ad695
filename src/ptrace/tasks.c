#include "ptrace/tasks.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/clock.h"
#include "python/interpreter.h"

#define WALK_NS (100 * NS_PER_MS)
enum {
    MOST_PROBES = 64,
    WALK_REST = 500, /* the pause after a walk, as a multiple of its cost */
};

static void add_thread(struct tasks *tasks, pid_t pid, pid_t tid)
{
    bool added;
    struct thread *thread = map_add(&tasks->threads, &tid, &added);
    if (!added)
        return;
    *thread = thread_open(pid, tid);
    *array_push(&tasks->fresh) = tid;
}

/* LeakSanitizer and crash reporters inspect a process from a clone that sends no signal when it
 * ends. They fail if a thread is ours at that moment. */
static void add_process(struct tasks *tasks, pid_t pid)
{
    struct proc_stat stat;
    if (tasks_process(tasks, pid) || !proc_stat_read(pid, &stat))
        return;
    struct process *parent = tasks_process(tasks, (pid_t)stat.field[STAT_PARENT]);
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
    if (tasks_process(tasks, pid))
        add_thread(tasks, pid, tid);
    else if (pid == tid && (tasks_process(tasks, parent) || is_our_orphan(tasks, pid, parent)))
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
    int64_t spent_ns = -thread_cpu_ns();
    walk(tasks);
    spent_ns += thread_cpu_ns();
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
    struct process *process = tasks_process(tasks, thread->key);
    if (process) {
        mappings_free(&process->mappings);
        traffic_free(&process->traffic);
        interpreter_free(process->python.interpreter);
        map_remove(&tasks->processes, process);
    }
    thread_close(thread);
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
    struct process *process = tasks_process(tasks, thread->pid);
    if (process && tasks->mailbox)
        mappings_update(&process->mappings, thread->pid, thread->key, address, time_ns,
                        tasks->mailbox);
}
