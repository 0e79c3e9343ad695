#include "ptrace/thread_state.h"

#include <signal.h>

#include "base/clock.h"

#define YOUNG_FORK_NS (2 * NS_PER_MS)
#define SHORT_LIVED_NS (10 * NS_PER_MS)
#define LEAST_SANITIZER_BYTES (INT64_C(1) << 40) /* of address space */
enum {
    FLAG_EXITING = 0x4,
    FLAG_FORKED_WITHOUT_EXEC = 0x40,
    MOST_WATCHED_CHILDREN = 32,
};

/* A fresh fork is likely to exec next, or to ask its parent to trace it. */
static bool is_young_fork(const struct thread *thread, const struct proc_stat *stat)
{
    return stat->field[STAT_FLAGS] & FLAG_FORKED_WITHOUT_EXEC && thread->key == thread->pid &&
           thread->seen.cpu_ns < YOUNG_FORK_NS;
}

static bool is_inspected(struct process *process)
{
    if (process->inspector && kill(process->inspector, 0) < 0)
        process->inspector = 0;
    return process->inspector;
}

static bool read_leader(const struct tasks *tasks, pid_t pid, struct proc_stat *stat)
{
    const struct thread *leader = tasks_thread(tasks, pid);
    return leader && proc_stat_read_again(leader->stat_fd, stat);
}

static bool may_end_now(const struct thread *leader)
{
    struct proc_stat stat;
    if (!leader || !proc_stat_read_again(leader->stat_fd, &stat) || proc_stat_is_zombie(&stat))
        return false;
    return stat.field[STAT_FLAGS] & FLAG_EXITING ||
           (stat.state == 'R' && leader->seen.cpu_ns < SHORT_LIVED_NS);
}

/* The kernel discards no signal for a thread that is traced. It would wake another thread for the
 * SIGCHLD, and cut that one's system call short. */
static bool has_ending_child(const struct tasks *tasks, pid_t pid)
{
    int watched = 0;
    map_each (struct process, child, &tasks->processes)
        if (child->parent == pid && watched++ < MOST_WATCHED_CHILDREN &&
            may_end_now(tasks_thread(tasks, child->key)))
            return true;
    return false;
}

/* Whether the process has a leak checker, known by the fixed addresses of AddressSanitizer's shadow
 * and of LeakSanitizer's own heap. */
static bool checks_leaks(struct process *process, const struct proc_stat *stat)
{
    if (stat->field[STAT_VIRTUAL_BYTES] < LEAST_SANITIZER_BYTES)
        return false;
    if (process->examined_stack != stat->field[STAT_STACK_START]) {
        struct buffer maps = {0};
        proc_read_all(process->key, "maps", &maps);
        process->checks_leaks = strstr(buffer_text(&maps), "7fff7000-8fff7000 ") ||
                                strstr(buffer_text(&maps), "600000000000-") ||
                                strstr(buffer_text(&maps), "/liblsan.");
        process->examined_stack = stat->field[STAT_STACK_START];
        buffer_free(&maps);
    }
    return process->checks_leaks;
}

/* At the exit LeakSanitizer attaches to every thread, sooner than we could let go. */
static bool may_check_leaks_now(const struct tasks *tasks, struct process *process,
                                const struct thread *thread, const struct proc_stat *stat)
{
    struct proc_stat leader;
    return thread->key != process->key && checks_leaks(process, stat) &&
           !(read_leader(tasks, process->key, &leader) && leader.state == 'S');
}

enum thread_state thread_state(const struct tasks *tasks, struct thread *thread)
{
    struct proc_stat stat;
    struct process *process = tasks_process(tasks, thread->pid);
    if (!thread_read_stat(thread, &stat) || !process || stat.state != 'R')
        return THREAD_NOT_RUNNING;
    /* A 32-bit program numbers its system calls otherwise. In mid-exec the field is 0. */
    bool has_64_bit_stack = stat.field[STAT_STACK_START] > UINT32_MAX;
    return !has_64_bit_stack || stat.field[STAT_FLAGS] & FLAG_EXITING ||
                   is_young_fork(thread, &stat) || is_inspected(process) ||
                   may_check_leaks_now(tasks, process, thread, &stat) ||
                   (stat.field[STAT_THREADS] > 1 && has_ending_child(tasks, process->key))
               ? THREAD_LEAVE_ALONE
               : THREAD_RUNNING;
}
