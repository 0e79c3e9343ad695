/* A stop looks to a system call like a signal: some calls fail with EINTR, some return after a part
 * of their bytes, and an exec under a tracer gains no privileges. These functions undo that for a
 * thread that stands. They know x86-64. On aarch64 a stopped thread has lost its call's number and
 * first argument, so there firn stops none. */
#ifndef FIRN_PTRACE_SYSCALLS_H
#define FIRN_PTRACE_SYSCALLS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/user.h>

#include "base/error.h"
#include "ptrace/calls.h"
#include "wire/floats.h"
#include "wire/registers.h"

/* Fails on another architecture, where none of the rest may be called. */
int syscalls_check(struct error *err);

bool registers_get(pid_t tid, struct user_regs_struct *registers);
bool floats_get(pid_t tid, struct float_state *floats);
void registers_to_dwarf(const struct user_regs_struct *registers, uint64_t dwarf[REGISTER_COUNT]);

bool syscall_is_returning(const struct user_regs_struct *registers);
/* Its number is NO_CALL unless the thread returns from one. */
struct call syscall_at_stop(const struct user_regs_struct *registers);
bool page_fault_is_returning(pid_t tid, const struct user_regs_struct *registers);
/* Whether the thread was in a call that has to start again. */
bool syscall_was_interrupted(const struct user_regs_struct *registers);
/* Restarts an interrupted call. A signal handler that runs first still ends it with EINTR, unless
 * `despite_handler` is set. */
void syscall_resume(pid_t tid, const struct user_regs_struct *registers, bool despite_handler);

/* The rest of a read or a write, which the thread runs as further calls while we watch. */
struct transfer {
    struct user_regs_struct original; /* after the application's call */
    uint64_t done_bytes;              /* by all calls so far */
    uint64_t asked_bytes;             /* by the current call */
    int64_t failure;                  /* to return in place of the count, or 0 */
    bool must_end;
};

/* Whether the thread's call has moved only some of its bytes, and without the stop would have moved
 * all. */
bool transfer_is_cut(pid_t tid, const struct user_regs_struct *registers);
void transfer_begin(struct transfer *transfer, pid_t tid, const struct user_regs_struct *registers);
/* Call it at each entry to or exit from a further call. False when no more can be moved. */
bool transfer_step(struct transfer *transfer, pid_t tid);
/* Puts the thread back after the application's call, with the sum as its result. */
void transfer_end(const struct transfer *transfer, pid_t tid);

/* At the end of an exec: has a set-user-ID program load itself again once we have detached. */
void exec_again_if_privileged(pid_t tid);

#endif
