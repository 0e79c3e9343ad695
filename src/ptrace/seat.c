#include "ptrace/seat.h"

/* Two stops at a call within so many samples bring the sampler over, so the error stays below 3%.
 */
enum {
    SUSPICIOUS_SAMPLES = 64,
    SEATED_SAMPLES = 256,
    RECENT_ROUNDS = 16,
};

void seat_init(struct seat *seat)
{
    *seat = (struct seat){.cpu = -1};
    sched_getaffinity(0, sizeof seat->usual, &seat->usual);
}

void seat_note_stop(struct thread *thread, bool was_from_afar, bool was_at_system_call)
{
    thread->seated_samples -= thread->seated_samples > 0;
    if (thread->seated_samples > 0 || !was_from_afar)
        return;
    if (was_at_system_call && thread->suspicious_samples > 0)
        thread->seated_samples = SEATED_SAMPLES;
    thread->suspicious_samples =
        was_at_system_call ? SUSPICIOUS_SAMPLES
                           : thread->suspicious_samples - (thread->suspicious_samples > 0);
}

bool seat_is_needed(const struct thread *thread)
{
    return thread->seated_samples > 0;
}

void seat_leave(struct seat *seat)
{
    if (seat->cpu >= 0)
        sched_setaffinity(0, sizeof seat->usual, &seat->usual);
    seat->cpu = -1;
}

void seat_change(struct seat *seat, const struct tasks *tasks)
{
    cpu_set_t wanted, next;
    CPU_ZERO(&wanted);
    map_each (struct thread, thread, &tasks->threads)
        if (seat_is_needed(thread) && thread->idle_rounds < RECENT_ROUNDS)
            CPU_SET((size_t)thread->cpu, &wanted);
    seat->cpu_count = CPU_COUNT(&wanted);
    if (!seat->cpu_count) {
        seat_leave(seat);
        return;
    }
    size_t cpu = (size_t)(seat->cpu + 1) % CPU_SETSIZE;
    while (!CPU_ISSET(cpu, &wanted))
        cpu = (cpu + 1) % CPU_SETSIZE;
    CPU_ZERO(&next);
    CPU_SET(cpu, &next);
    if ((int)cpu != seat->cpu && sched_setaffinity(0, sizeof next, &next) < 0)
        seat_leave(seat);
    else
        seat->cpu = (int)cpu;
}
