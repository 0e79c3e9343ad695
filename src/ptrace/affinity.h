/* On which CPU the sampler sleeps. A request from another CPU is a flag, and microseconds later an
 * interrupt; a thread that makes a system call in between stops there. Code with frequent calls
 * would so seem to be nothing but calls. The sampler therefore moves to the CPU of such a thread,
 * where its own timer interrupts the thread at an exact moment.
 *
 * The kernel then wakes the stopped thread on another CPU, if one is idle. Waking that CPU can take
 * ten times as long as the stop, so beside perf events such a thread is stopped more rarely. */
#ifndef FIRN_PTRACE_AFFINITY_H
#define FIRN_PTRACE_AFFINITY_H

#include <sched.h>

#include "ptrace/tasks.h"

struct affinity {
    cpu_set_t usual;
    int cpu;   /* -1: wherever the scheduler likes */
    int turns; /* in so many rounds the sampler comes to each such CPU once */
    int64_t turn;
    bool is_resting; /* this round is the turn of none */
};

void affinity_init(struct affinity *affinity);
/* Call it after each sample, to learn whether the thread makes frequent system calls. */
void affinity_note_stop(struct thread *thread, bool was_from_afar, bool was_at_system_call);
/* Call it after each stop from the thread's own CPU. */
void affinity_note_move(struct thread *thread, bool was_moved);
bool affinity_is_needed(const struct thread *thread);
/* Moves to the next CPU whose thread needs the sampler there, or else restores the usual
 * affinity. */
void affinity_update(struct affinity *affinity, const struct tasks *tasks, const pid_list *busy);
void affinity_restore(struct affinity *affinity);

#endif
