/* On which CPU the sampler sleeps. A request from another CPU is a flag, and microseconds later an
 * interrupt; a thread that makes a system call in between stops there. Code with frequent calls
 * would so seem to be nothing but calls. The sampler therefore moves to the CPU of such a thread,
 * where its own timer interrupts the thread at an exact moment. */
#ifndef FIRN_PTRACE_AFFINITY_H
#define FIRN_PTRACE_AFFINITY_H

#include <sched.h>

#include "ptrace/tasks.h"

struct affinity {
    cpu_set_t usual;
    int cpu;       /* -1: wherever the scheduler likes */
    int cpu_count; /* how many CPUs the sampler rotates among */
};

void affinity_init(struct affinity *affinity);
/* Call it after each sample, to learn whether the thread makes frequent system calls. */
void affinity_note_stop(struct thread *thread, bool was_from_afar, bool was_at_system_call);
/* The kernel resumes the thread on an idle CPU if it has one, which costs ten times the stop. After
 * this call the thread is stopped from afar for good. */
void affinity_give_up(struct thread *thread);
bool affinity_is_needed(const struct thread *thread);
/* Moves to the next CPU whose thread needs the sampler there, or else restores the usual
 * affinity. */
void affinity_update(struct affinity *affinity, const struct tasks *tasks, const pid_list *busy);
void affinity_restore(struct affinity *affinity);

#endif
