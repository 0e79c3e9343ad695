/* A stop looks to a system call like a signal: some calls fail with EINTR, and an exec under a
 * tracer gains no privileges. These functions undo that for a thread that stands; transfer.h does
 * so for calls that are cut short. They know x86-64. On aarch64 a stopped thread has lost its
 * call's number and first argument, so there firn stops none. */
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

typedef struct user_regs_struct registers_t;

/* Fails on another architecture, where none of the rest may be called. */
int syscalls_check(struct error *err);

bool registers_get(pid_t tid, registers_t *registers);
void registers_set(pid_t tid, const registers_t *registers);
bool floats_get(pid_t tid, struct float_state *floats);
void registers_to_dwarf(const registers_t *registers, uint64_t dwarf[REGISTER_COUNT]);

bool syscall_is_returning(const registers_t *registers);
/* Its number is NO_CALL unless the thread returns from one. */
struct call syscall_at_stop(const registers_t *registers);
bool page_fault_is_returning(pid_t tid, const registers_t *registers);
/* Whether the thread was in a call that has to start again. */
bool syscall_was_interrupted(const registers_t *registers);
/* Restarts an interrupted call. A signal handler that runs first still ends it with EINTR, unless
 * `despite_handler` is set. */
void syscall_resume(pid_t tid, const registers_t *registers, bool despite_handler);

/* A seccomp filter of the application's may kill the thread for a call that only we make it do. */
bool has_own_filter(pid_t tid);

/* At the end of an exec: has a set-user-ID program load itself again once we have detached. */
void exec_again_if_privileged(pid_t tid);

#endif
