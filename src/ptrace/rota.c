#include "ptrace/rota.h"

#include <math.h>

#include "base/clock.h"

#define CPU_PER_LOOK_NS \
    400000 /* in a crowd, a thread earns a further look for each that it has run */
#define AUDIT_NS (30 * NS_PER_MS)
#define LAG_NS (5 * NS_PER_MS) /* of a running thread's accounts */
enum {
    IDLE_ROUNDS = 256, /* after so many without running, a thread is idle */
    AUDIT_REST = 2000, /* the pause after an audit, as a multiple of its cost */
};

static bool is_idle(const struct tasks *tasks, const struct thread *thread)
{
    bool is_in_crowd = tasks_are_crowd(tasks) && thread->key != thread->pid;
    return thread->idle_rounds >= IDLE_ROUNDS ||
           (is_in_crowd && thread->idle_rounds > thread->seen.cpu_ns / CPU_PER_LOOK_NS);
}

static void keep_busy_threads(struct rota *rota, struct tasks *tasks)
{
    size_t kept = 0;
    array_each (tid, &tasks->fresh)
        *array_push(&rota->due) = *tid;
    tasks->fresh.count = 0;
    array_each (tid, &rota->due) {
        struct thread *thread = map_find(&tasks->threads, tid);
        if (thread)
            thread->is_due = false;
    }
    array_each (tid, &rota->due) {
        struct thread *thread = map_find(&tasks->threads, tid);
        if (!thread || thread->is_due ||
            (is_idle(tasks, thread) && !(tasks_are_crowd(tasks) && *tid == thread->pid)))
            continue;
        thread->is_due = true;
        thread->was_idle = false;
        rota->due.items[kept++] = *tid;
    }
    rota->due.count = kept;
}

/* Whether a process has used more CPU time than the looks have found, so that an idle thread works.
 */
static bool has_unseen_work(struct rota *rota, struct tasks *tasks)
{
    int64_t spent_ns = -clock_ns(CLOCK_THREAD_CPUTIME_ID);
    bool has_any = false;
    map_each (struct process, process, &tasks->processes) {
        clockid_t clock;
        if (clock_getcpuclockid(process->key, &clock) != 0)
            continue;
        int64_t unseen_ns = clock_ns(clock) - process->seen_cpu_ns;
        bool has_grown =
            unseen_ns - process->unseen_cpu_ns > LAG_NS * (int64_t)(rota->due.count + 1);
        if (has_grown || unseen_ns < process->unseen_cpu_ns)
            process->unseen_cpu_ns = unseen_ns;
        has_any |= has_grown;
    }
    spent_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID);
    rota->audit_at_ns = now_ns() + AUDIT_NS + AUDIT_REST * spent_ns;
    return has_any;
}

/* In a period. It grows again in a vast crowd, so that threads which have ended do not pile up. */
static double slow_turns(double threads)
{
    return 32 / threads + threads / 8192;
}

void rota_choose(struct rota *rota, struct tasks *tasks, double periods)
{
    size_t count = tasks->threads.count;
    keep_busy_threads(rota, tasks);
    if (tasks_are_crowd(tasks) && !rota->hurried && now_ns() >= rota->audit_at_ns &&
        has_unseen_work(rota, tasks))
        rota->hurried = count;
    bool is_slow = tasks_are_crowd(tasks) && !rota->hurried;
    rota->turns = fmin(
        rota->turns + periods * (is_slow ? slow_turns((double)count) : (double)count / IDLE_STRIDE),
        (double)count);
    for (; rota->turns >= 1; rota->turns--) {
        struct thread *thread =
            (struct thread *)tasks->threads.entries + (rota->cursor = (rota->cursor + 1) % count);
        rota->hurried -= rota->hurried > 0;
        if (thread->is_due)
            continue;
        thread->is_due = thread->was_idle = true;
        *array_push(&rota->due) = thread->key;
    }
}

void rota_free(struct rota *rota)
{
    array_free(&rota->due);
}
