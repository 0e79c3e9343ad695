#include "ptrace/thread.h"

#include <fcntl.h>
#include <math.h>
#include <sched.h>
#include <unistd.h>

#include "base/clock.h"

static int open_in(pid_t pid, pid_t tid, const char *name)
{
    return open(path_of("/proc/%d/task/%d/%s", pid, tid, name).text, O_RDONLY | O_CLOEXEC);
}

struct thread thread_open(pid_t pid, pid_t tid)
{
    return (struct thread){
        .key = tid,
        .pid = pid,
        .stat_fd = open_in(pid, tid, "stat"),
        .schedstat_fd = open_in(pid, tid, "schedstat"),
        /* Once a process has ended, an ordinary user can no longer open this. */
        .io_fd = tid == pid ? open_in(pid, tid, "io") : -1,
        .sched_fd = -1,
        .stop.tid = tid,
    };
}

void thread_close(struct thread *thread)
{
    array_free(&thread->python_blocks);
    close(thread->stat_fd);
    close(thread->schedstat_fd);
    close(thread->io_fd);
    close(thread->sched_fd);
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

bool thread_read_stat(struct thread *thread, struct proc_stat *stat)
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

void thread_refresh(struct thread *thread)
{
    struct proc_stat stat;
    thread_read_stat(thread, &stat);
}

/* Of /proc/PID/sched, whose lines are a name, spaces, a colon and a number. NaN if it lacks one. */
static double sched_field(const struct proc_text *text, const char *name)
{
    const char *line = strstr(text->text, name), *colon = line ? strchr(line, ':') : NULL;
    return colon ? strtod(colon + 1, NULL) : NAN;
}

/* A thread is on a CPU while it has come there more often than it has left. One on our CPU has
 * left, and se.exec_start tells when, in milliseconds. */
bool thread_was_waiting(struct thread *thread, int own_sched_fd, int64_t time_ns)
{
    struct proc_text text;
    if (thread->sched_fd < 0)
        thread->sched_fd = open_in(thread->pid, thread->key, "sched");
    proc_read_again(thread->sched_fd, &text);
    if (thread->cpu != sched_getcpu())
        return sched_field(&text, "\nnr_switches") >= (double)thread->seen.timeslices;
    double left_ms = sched_field(&text, "\nse.exec_start");
    thread_cpu_ns(); /* brings our own up to date */
    int64_t since_ns = now_ns() - time_ns;
    proc_read_again(own_sched_fd, &text);
    return (sched_field(&text, "\nse.exec_start") - left_ms) * NS_PER_MS > (double)since_ns;
}
