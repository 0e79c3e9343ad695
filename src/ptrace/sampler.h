/* The sampler for users to whom perf events are refused. It stops each running thread for a few
 * microseconds, copies its registers and stack, and posts them to the agent. It runs in firn
 * itself: Yama lets only an ancestor trace, and the agent may be stuck in a file system. */
#ifndef FIRN_PTRACE_SAMPLER_H
#define FIRN_PTRACE_SAMPLER_H

#include "process/signals.h"
#include "process/target.h"
#include "wire/mailbox.h"

/* Tries a stop on a child that is held before its exec. -1 tells why threads cannot be stopped. */
int ptrace_check(pid_t child, struct error *err);
/* The same for a process that runs already. It stops nothing. */
int ptrace_check_running(pid_t pid, struct error *err);

/* Samples the child and its descendants, and passes signals on, until the child has ended. It
 * leaves the child to be waited for. `marker` is a NAME=VALUE that only they have in their
 * environment. With a `target`, which is then the "child", it goes on until that is done, and
 * passes nothing on. */
void ptrace_sample_until_exit(pid_t child, struct mailbox *mailbox, const char *marker,
                              struct witnesses *witnesses, struct target *target);

#endif
