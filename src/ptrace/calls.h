/* The system calls in which threads block or spend time, and what their arguments tell. */
#ifndef FIRN_PTRACE_CALLS_H
#define FIRN_PTRACE_CALLS_H

#include "ptrace/paths.h"

#define NO_CALL (-1) /* the thread is in a page fault */

struct call {
    int64_t number;
    uint64_t arguments[6];
    int64_t result; /* negative unless it has returned well */
    uint64_t sp, pc;
};

enum direction {
    READING,
    WRITING,
    DIRECTIONS,
};

/* Reads /proc/PID/task/TID/syscall, without stopping the thread. False if it runs, or may not be
 * asked. */
bool call_of_blocked(pid_t pid, pid_t tid, struct call *call);
/* The state's call, object, path and size. */
struct state call_describe(const struct call *call, pid_t tid, struct paths *paths);
/* DIRECTIONS unless the kernel counts the call among the thread's reads or writes. */
enum direction call_direction(const struct call *call);
/* The thread that glibc has noted as the owner of the mutex which the call waits for. Another
 * library's mutex gives any number. */
pid_t call_mutex_owner(const struct call *call, pid_t tid);

#endif
