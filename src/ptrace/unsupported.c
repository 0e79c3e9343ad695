/* Stands in for the sampler on other architectures than x86-64; syscalls.h has the reason. */
#include "ptrace/sampler.h"

int ptrace_check(pid_t child, struct error *err)
{
    (void)child;
    return error_set(err, "threads are stopped from outside on x86-64 only");
}

int ptrace_check_running(pid_t pid, struct error *err)
{
    return ptrace_check(pid, err);
}

void ptrace_sample_until_exit(pid_t child, struct mailbox *mailbox, const char *marker,
                              struct witnesses *witnesses, struct target *target)
{
    (void)child, (void)mailbox, (void)marker, (void)witnesses, (void)target;
}
