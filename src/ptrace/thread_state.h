/* The moments at which attaching to a thread could harm its process. */
#ifndef FIRN_PTRACE_THREAD_STATE_H
#define FIRN_PTRACE_THREAD_STATE_H

#include "ptrace/tasks.h"

enum thread_state {
    THREAD_NOT_RUNNING,
    THREAD_RUNNING,     /* on a CPU, or waiting for one */
    THREAD_LEAVE_ALONE, /* running, but not safe to attach to now */
};

/* Also refreshes the thread. */
enum thread_state thread_state(const struct tasks *tasks, struct thread *thread);

#endif
