/* A stop makes some reads and writes return after a part of their bytes. The thread then moves the
 * rest in further calls while we watch, and the application sees one whole call. For x86-64. */
#ifndef FIRN_PTRACE_TRANSFER_H
#define FIRN_PTRACE_TRANSFER_H

#include "ptrace/syscalls.h"

struct transfer {
    registers_t original; /* after the application's call */
    uint64_t done_bytes;  /* by all calls so far */
    uint64_t asked_bytes; /* by the current call */
    int64_t failure;      /* to return in place of the count, or 0 */
    bool must_end;
};

/* Whether the thread's call has moved only some of its bytes, and without the stop would have moved
 * all. */
bool transfer_is_cut(pid_t tid, const registers_t *registers);
void transfer_begin(struct transfer *transfer, pid_t tid, const registers_t *registers);
/* Call it at each entry to or exit from a further call. False when no more can be moved. */
bool transfer_step(struct transfer *transfer, pid_t tid);
/* Puts the thread back after the application's call, with the sum as its result. */
void transfer_end(const struct transfer *transfer, pid_t tid);

#endif
