/* For how much CPU time a sample stands. */
#ifndef FIRN_PTRACE_WEIGHTS_H
#define FIRN_PTRACE_WEIGHTS_H

#include "ptrace/tasks.h"

/* `now` is the thread's at the sample. The period is the one that was asked for, without stretch.
 */
int64_t weigh_sample(struct thread *thread, struct process *process, const struct schedstat *now,
                     int64_t period_ns);

#endif
