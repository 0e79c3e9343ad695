#include "ptrace/rota.h"

#include <math.h>

#include "base/clock.h"

/* In a crowd, a thread earns a further look for each such time that it has run. */
#define CPU_PER_LOOK_NS 400000
#define AUDIT_NS (30 * NS_PER_MS)
#define LAG_NS (5 * NS_PER_MS) /* of a running thread's accounts */
#define LONGEST_ALERT_NS (2 * NS_PER_S)
enum {
    IDLE_ROUNDS = 256, /* after so many without running, a thread is idle */
    AUDIT_REST = 2000, /* the pause after an audit, as a multiple of its cost */
    ALERT_FACTOR = 10, /* an alert lasts so many times the work that has raised it */
};

static bool has_used_its_looks(const struct thread *thread)
{
    return thread->key != thread->pid &&
           thread->idle_rounds > thread->seen.cpu_ns / CPU_PER_LOOK_NS;
}

static bool is_idle(const struct tasks *tasks, const struct thread *thread, bool is_alert)
{
    if (!tasks_are_crowd(tasks))
        return thread->idle_rounds >= IDLE_ROUNDS;
    bool has_worked = thread->seen.cpu_ns >= CPU_PER_LOOK_NS;
    return thread->key != thread->pid &&
           (thread->idle_rounds >= IDLE_ROUNDS || (thread->was_idle && thread->idle_rounds) ||
            (has_used_its_looks(thread) && !(is_alert && has_worked)));
}

static void keep_busy_threads(struct rota *rota, struct tasks *tasks, bool is_alert)
{
    size_t kept = 0;
    array_each (tid, &tasks->fresh)
        *array_push(&rota->due) = *tid;
    tasks->fresh.count = 0;
    array_each (tid, &rota->due) {
        struct thread *thread = tasks_thread(tasks, *tid);
        if (thread)
            thread->is_due = false;
    }
    array_each (tid, &rota->due) {
        struct thread *thread = tasks_thread(tasks, *tid);
        if (!thread || thread->is_due || is_idle(tasks, thread, is_alert))
            continue;
        thread->is_due = true;
        thread->was_idle = false;
        rota->due.items[kept++] = *tid;
    }
    rota->due.count = kept;
}

void rota_note_look(struct tasks *tasks, struct thread *thread)
{
    struct process *process = tasks_process(tasks, thread->pid);
    if (process && !thread->was_idle && !has_used_its_looks(thread))
        process->busy_cpu_ns += thread->seen.cpu_ns - thread->noted_cpu_ns;
    thread->noted_cpu_ns = thread->seen.cpu_ns;
}

/* What a process has used beyond its busy threads' time is the work of those that seemed idle. */
static void audit(struct rota *rota, struct tasks *tasks, int64_t now)
{
    int64_t spent_ns = -thread_cpu_ns(), found_ns = 0;
    int64_t lag_ns = LAG_NS;
    array_each (tid, &rota->due) {
        const struct thread *thread = tasks_thread(tasks, *tid);
        lag_ns += thread && !thread->idle_rounds ? LAG_NS : 0;
    }
    map_each (struct process, process, &tasks->processes) {
        int64_t cpu_ns = proc_cpu_ns(process->key);
        if (cpu_ns < 0)
            continue;
        int64_t other_ns = cpu_ns - process->busy_cpu_ns,
                growth_ns = other_ns - process->other_cpu_ns;
        if (growth_ns > lag_ns || growth_ns < 0)
            process->other_cpu_ns = other_ns;
        found_ns += growth_ns > lag_ns ? growth_ns : 0;
    }
    spent_ns += thread_cpu_ns();
    rota->audit_at_ns = now + AUDIT_NS + AUDIT_REST * spent_ns;
    int64_t alert_ns =
        (rota->alert_until_ns > now ? rota->alert_until_ns - now : 0) + ALERT_FACTOR * found_ns;
    rota->alert_until_ns = now + (alert_ns < LONGEST_ALERT_NS ? alert_ns : LONGEST_ALERT_NS);
}

/* In a period. It grows again in a vast crowd, so that threads which have ended do not pile up. */
static double slow_turns(double threads)
{
    return 32 / threads + threads / 8192;
}

static void add_idle_threads(struct rota *rota, struct tasks *tasks, double turns)
{
    size_t count = tasks->threads.count;
    rota->turns = fmin(rota->turns + turns, (double)count);
    size_t whole_turns = (size_t)rota->turns;
    rota->turns -= (double)whole_turns;
    while (whole_turns-- > 0) {
        rota->cursor = (rota->cursor + 1) % count;
        struct thread *thread = (struct thread *)tasks->threads.entries + rota->cursor;
        if (thread->is_due)
            continue;
        thread->is_due = thread->was_idle = true;
        *array_push(&rota->due) = thread->key;
    }
}

/* A sample of an idle thread weighs as much as its stride, so a few would swamp the others. Where
 * a round has many busy threads to look at, it can afford as many idle ones. */
static int64_t choose_stride(const struct rota *rota, const struct tasks *tasks, double periods,
                             bool is_alert)
{
    double affordable = (double)tasks->threads.count / (double)(2 * rota->due.count + 1);
    return (int64_t)fmax(1, fmin(IDLE_STRIDE / periods, is_alert ? affordable : INFINITY));
}

void rota_choose(struct rota *rota, struct tasks *tasks, double periods)
{
    int64_t now = now_ns();
    double count = (double)tasks->threads.count;
    if (tasks_are_crowd(tasks) && now >= rota->audit_at_ns)
        audit(rota, tasks, now);
    bool is_alert = now < rota->alert_until_ns;
    keep_busy_threads(rota, tasks, is_alert);
    rota->stride = choose_stride(rota, tasks, periods, is_alert);
    add_idle_threads(rota, tasks,
                     tasks_are_crowd(tasks) && !is_alert ? periods * slow_turns(count)
                                                         : count / (double)rota->stride);
}

void rota_free(struct rota *rota)
{
    array_free(&rota->due);
}
