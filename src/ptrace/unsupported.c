/* Stands in for syscalls.c and transfer.c beyond x86-64, where no thread is ever stopped. */
#include <stdlib.h>

#include "ptrace/transfer.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters,readability-non-const-parameter) */

int syscalls_check(struct error *err)
{
    return error_set(err, "threads are stopped from outside on x86-64 only");
}

/* clang-format off */
bool registers_get(pid_t tid, registers_t *registers) { abort(); }
bool floats_get(pid_t tid, struct float_state *floats) { abort(); }
void registers_to_dwarf(const registers_t *registers, uint64_t dwarf[REGISTER_COUNT]) { abort(); }
bool syscall_is_returning(const registers_t *registers) { abort(); }
struct call syscall_at_stop(const registers_t *registers) { abort(); }
bool page_fault_is_returning(pid_t tid, const registers_t *registers) { abort(); }
bool syscall_was_interrupted(const registers_t *registers) { abort(); }
void syscall_resume(pid_t tid, const registers_t *registers, bool despite_handler) { abort(); }
bool transfer_is_cut(pid_t tid, const registers_t *registers) { abort(); }
void transfer_begin(struct transfer *transfer, pid_t tid, const registers_t *registers) { abort(); }
bool transfer_step(struct transfer *transfer, pid_t tid) { abort(); }
void transfer_end(const struct transfer *transfer, pid_t tid) { abort(); }
void exec_again_if_privileged(pid_t tid) { abort(); }
/* clang-format on */
/* NOLINTEND(misc-unused-parameters,readability-non-const-parameter) */
