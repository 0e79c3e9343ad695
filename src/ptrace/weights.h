/* For how much CPU time a sample stands. */
#ifndef FIRN_PTRACE_WEIGHTS_H
#define FIRN_PTRACE_WEIGHTS_H

#include "ptrace/tasks.h"

/* `now` is the thread's schedstat at the sample. `period_ns` is the period that was asked for,
 * before the budget stretches it. */
int64_t weigh_sample(struct thread *thread, struct process *process, const struct schedstat *now,
                     int64_t period_ns);

#endif
