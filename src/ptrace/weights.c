#include "ptrace/weights.h"

#include <math.h>

#include "base/clock.h"

enum {
    CORRECTING_SAMPLES = 8, /* weights catch up with the kernel's accounts over this many */
    MOST_OWED_PERIODS = 16,
    MOST_CARRIED_ROUNDS = 2, /* in which a young process was left alone */
    SLACK_PERIODS = 4,
};

/* A sample stands for one period, whatever came before it: the time since the last one would favour
 * what follows a long stretch of work. A slow correction keeps the sum at the thread's CPU time. */
static int64_t weigh(struct thread *thread, const struct schedstat *now)
{
    int64_t period_ns = thread->visit.period_ns, weight_ns = period_ns;
    if (thread->untouchable_rounds <= MOST_CARRIED_ROUNDS)
        weight_ns += thread->untouchable_rounds * period_ns;
    thread->untouchable_rounds = 0;
    /* A long system call ends before the thread stops, and has used the rounds in between. */
    int64_t held_ns = now_ns() - thread->visit.start_ns;
    int64_t used_ns = now->cpu_ns - thread->seen.cpu_ns;
    if (held_ns > period_ns && used_ns > period_ns)
        weight_ns = period_ns / 2 + (used_ns < held_ns ? used_ns : held_ns);
    weight_ns += thread->passed_over_ns;
    thread->passed_over_ns = 0;
    int64_t owed_ns = thread->sampled_cpu_ns ? now->cpu_ns - thread->sampled_cpu_ns - weight_ns : 0;
    owed_ns = (int64_t)fmax(-(double)(CORRECTING_SAMPLES - 1) * (double)period_ns,
                            fmin((double)owed_ns, (double)(MOST_OWED_PERIODS * period_ns)));
    thread->sampled_cpu_ns = now->cpu_ns - owed_ns + owed_ns / CORRECTING_SAMPLES;
    return weight_ns + owed_ns / CORRECTING_SAMPLES;
}

/* Whatever went wrong in the weighing, samples stand for little more than the process has used. */
static int64_t limit_weight(struct process *process, int64_t weight_ns, int64_t slack_ns)
{
    if (process->sampled_ns + weight_ns > process->known_cpu_ns + slack_ns) {
        int64_t cpu_ns = proc_cpu_ns(process->key);
        if (cpu_ns >= 0)
            process->known_cpu_ns = cpu_ns;
    }
    int64_t room_ns = process->known_cpu_ns + slack_ns - process->sampled_ns;
    weight_ns = weight_ns < room_ns ? weight_ns : room_ns;
    process->sampled_ns += weight_ns > 0 ? weight_ns : 0;
    return weight_ns;
}

int64_t weigh_sample(struct thread *thread, struct process *process, const struct schedstat *now,
                     int64_t period_ns)
{
    int64_t weight_ns = limit_weight(process, weigh(thread, now), SLACK_PERIODS * period_ns);
    return weight_ns > 0 ? weight_ns : 0;
}
