#include "ptrace/affinity.h"

/* Two stops at a system call within SUSPICIOUS_SAMPLES bring the sampler to the thread's CPU for
 * PINNED_SAMPLES, so the error stays below 3%. */
enum {
    SUSPICIOUS_SAMPLES = 64,
    PINNED_SAMPLES = 256,
    RECENT_ROUNDS = 16,
    REMEMBERED_STOPS = 8,
    GENTLE_TURNS = 4, /* a thread that stops keep moving gets one in so many rounds */
};

void affinity_init(struct affinity *affinity)
{
    *affinity = (struct affinity){.cpu = -1};
    sched_getaffinity(0, sizeof affinity->usual, &affinity->usual);
}

void affinity_note_stop(struct thread *thread, bool was_from_afar, bool was_at_system_call)
{
    thread->pinned_samples -= thread->pinned_samples > 0;
    if (thread->pinned_samples > 0 || !was_from_afar)
        return;
    if (was_at_system_call && thread->suspicious_samples > 0)
        thread->pinned_samples = PINNED_SAMPLES;
    thread->suspicious_samples =
        was_at_system_call ? SUSPICIOUS_SAMPLES
                           : thread->suspicious_samples - (thread->suspicious_samples > 0);
}

void affinity_note_move(struct thread *thread, bool was_moved)
{
    thread->recent_moves += was_moved - thread->recent_moves / REMEMBERED_STOPS;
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

static void move_to_next(struct affinity *affinity, const cpu_set_t *wanted)
{
    size_t cpu = (size_t)(affinity->cpu + 1) % CPU_SETSIZE;
    while (!CPU_ISSET(cpu, wanted))
        cpu = (cpu + 1) % CPU_SETSIZE;
    cpu_set_t next;
    CPU_ZERO(&next);
    CPU_SET(cpu, &next);
    if ((int)cpu != affinity->cpu && sched_setaffinity(0, sizeof next, &next) < 0)
        affinity_restore(affinity);
    else
        affinity->cpu = (int)cpu;
}

void affinity_update(struct affinity *affinity, const struct tasks *tasks, const pid_list *busy)
{
    cpu_set_t wanted;
    CPU_ZERO(&wanted);
    bool moves_threads = false;
    array_each (tid, busy) {
        const struct thread *thread = map_find(&tasks->threads, tid);
        if (thread && affinity_is_needed(thread) && thread->idle_rounds < RECENT_ROUNDS) {
            CPU_SET((size_t)thread->cpu, &wanted);
            moves_threads |= thread->recent_moves > 1;
        }
    }
    int cpus = CPU_COUNT(&wanted);
    affinity->turns = moves_threads && cpus < GENTLE_TURNS ? GENTLE_TURNS : cpus;
    affinity->is_resting = cpus && affinity->turn++ % affinity->turns >= cpus;
    if (cpus && !affinity->is_resting)
        move_to_next(affinity, &wanted);
    else
        affinity_restore(affinity);
}
