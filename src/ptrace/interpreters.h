/* Which of the application's threads run Python, and their Python frames. */
#ifndef FIRN_PTRACE_INTERPRETERS_H
#define FIRN_PTRACE_INTERPRETERS_H

#include "ptrace/tasks.h"

/* Brings `thread->runs_python` up to date, after a reading of the thread's stat. It may take a
 * millisecond, so the thread must not stand. What the agent should know goes to the mailbox. */
void thread_follow_python(struct tasks *tasks, struct thread *thread, struct mailbox *mailbox);
/* For a thread that has ended, or runs another program. */
void thread_leave_python(struct thread *thread, struct mailbox *mailbox);

/* The frames of a thread that stands or is blocked; NULL if it runs no Python. Valid until the next
 * call. */
const struct python_stack *thread_python_stack(const struct tasks *tasks, struct thread *thread);
bool thread_waits_for_gil(const struct tasks *tasks, const struct thread *thread,
                          const struct call *call);

#endif
