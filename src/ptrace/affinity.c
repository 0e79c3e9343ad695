#include "ptrace/affinity.h"

/* Two stops at a system call within SUSPICIOUS_SAMPLES bring the sampler to the thread's CPU for
 * PINNED_SAMPLES, so the error stays below 3%. */
enum {
    SUSPICIOUS_SAMPLES = 64,
    PINNED_SAMPLES = 256,
    RECENT_ROUNDS = 16,
};

void affinity_init(struct affinity *affinity)
{
    *affinity = (struct affinity){.cpu = -1};
    sched_getaffinity(0, sizeof affinity->usual, &affinity->usual);
}

void affinity_note_stop(struct thread *thread, bool was_from_afar, bool was_at_system_call)
{
    thread->pinned_samples -= thread->pinned_samples > 0;
    if (thread->pinned_samples > 0 || !was_from_afar || thread->is_left_in_place)
        return;
    if (was_at_system_call && thread->suspicious_samples > 0)
        thread->pinned_samples = PINNED_SAMPLES;
    thread->suspicious_samples =
        was_at_system_call ? SUSPICIOUS_SAMPLES
                           : thread->suspicious_samples - (thread->suspicious_samples > 0);
}

void affinity_give_up(struct thread *thread)
{
    thread->is_left_in_place = true;
    thread->pinned_samples = 0;
}

bool affinity_is_needed(const struct thread *thread)
{
    return thread->pinned_samples > 0;
}

void affinity_restore(struct affinity *affinity)
{
    if (affinity->cpu >= 0)
        sched_setaffinity(0, sizeof affinity->usual, &affinity->usual);
    affinity->cpu = -1;
}

void affinity_update(struct affinity *affinity, const struct tasks *tasks, const pid_list *busy)
{
    cpu_set_t wanted, next;
    CPU_ZERO(&wanted);
    array_each (tid, busy) {
        const struct thread *thread = tasks_thread(tasks, *tid);
        if (thread && affinity_is_needed(thread) && thread->idle_rounds < RECENT_ROUNDS)
            CPU_SET((size_t)thread->cpu, &wanted);
    }
    affinity->cpu_count = CPU_COUNT(&wanted);
    if (!affinity->cpu_count) {
        affinity_restore(affinity);
        return;
    }
    size_t cpu = (size_t)(affinity->cpu + 1) % CPU_SETSIZE;
    while (!CPU_ISSET(cpu, &wanted))
        cpu = (cpu + 1) % CPU_SETSIZE;
    CPU_ZERO(&next);
    CPU_SET(cpu, &next);
    if ((int)cpu != affinity->cpu && sched_setaffinity(0, sizeof next, &next) < 0)
        affinity_restore(affinity);
    else
        affinity->cpu = (int)cpu;
}
