/* Looks at the application's threads from outside, and posts to the agent what they do. For users
 * to whom perf events are refused it is also the timer, which stops each running thread for a few
 * microseconds and copies its registers and stack. It runs in firn itself: Yama lets only an
 * ancestor trace, and the agent may be stuck in a file system. */
#ifndef FIRN_PTRACE_SAMPLER_H
#define FIRN_PTRACE_SAMPLER_H

#include "process/signals.h"
#include "process/target.h"
#include "wire/mailbox.h"

/* What this kernel and its policies allow. Each includes those before it. */
enum reach {
    REACH_NOTHING,
    REACH_ACCOUNTS, /* the scheduler's, of each thread */
    REACH_STACKS,   /* the call and the stack of a blocked thread */
    REACH_STOPS,
};

/* Tries all that on a child that is held before its exec. Below REACH_STOPS, err tells why. */
enum reach ptrace_check(pid_t child, struct error *err);
/* The same for a process that runs already. It stops nothing. */
enum reach ptrace_check_running(pid_t pid, struct error *err);

struct sampling_orders {
    pid_t child;
    struct target *target; /* or NULL; else `child` is no child, and no signal is passed on */
    enum reach reach;
    bool is_rank;
    struct mailbox *timer, *states; /* either may be NULL */
    const char *marker;             /* a NAME=VALUE that only the application's processes have */
};

/* Samples the child and its descendants, and passes signals on, until the child has ended or the
 * target is done. It leaves the child to be waited for. */
void ptrace_sample_until_exit(const struct sampling_orders *orders, struct witnesses *witnesses);

#endif
