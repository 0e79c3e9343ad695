/* Whether this kernel, and the policies on it, let the sampler work. */
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "process/procfs.h"
#include "ptrace/sampler.h"

/* A seccomp filter may kill the caller of these system calls, so a fork of firn tries them
 * first. */
static bool survives_asking(void)
{
    if (prctl(PR_GET_SECCOMP) == 0)
        return true;
    int status = -1;
    pid_t copy = fork();
    if (copy == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        ptrace(PTRACE_SEIZE, 0, NULL, NULL);
        process_vm_readv(0, NULL, 0, NULL, 0, 0);
        process_vm_writev(0, NULL, 0, NULL, 0, 0);
        syscall(SYS_sched_setattr, 0, NULL, 0);
        syscall(SYS_sched_setaffinity, 0, 0, NULL);
        _exit(0);
    }
    return copy > 0 && waitpid(copy, &status, 0) == copy && status == 0;
}

static int explain_refusal(struct error *err)
{
    struct proc_text scope;
    proc_read(path_of("/proc/sys/kernel/yama/ptrace_scope"), &scope);
    if (scope.text[0] > '1')
        return error_set(err, "kernel.yama.ptrace_scope is %c, which refuses ptrace",
                         scope.text[0]);
    return error_set(err, "a security policy or another tracer keeps firn from using ptrace");
}

int ptrace_check(pid_t child, struct error *err)
{
    struct proc_text text;
    proc_read(path_of("/proc/self/status"), &text);
    if (proc_number(&text, "\nPid:") != getpid())
        return error_set(err, "/proc belongs to another PID namespace");
    if (proc_read(path_of("/proc/self/schedstat"), &text) <= 0 || !strcmp(text.text, "0 0 0\n"))
        return error_set(err, "this kernel keeps no /proc/PID/schedstat");

    static char byte; /* a fork has it at the same address */
    struct iovec place = {&byte, sizeof byte};
    int status = 0;
    if (!survives_asking() || process_vm_readv(child, &place, 1, &place, 1, 0) < 0 ||
        ptrace(PTRACE_SEIZE, child, NULL, NULL) < 0)
        return explain_refusal(err);
    ptrace(PTRACE_INTERRUPT, child, NULL, NULL);
    siginfo_t info = {0};
    waitid(P_PID, (id_t)child, &info, WEXITED | WNOWAIT);
    if (info.si_code == CLD_TRAPPED && !(info.si_status >> 8))
        status = info.si_status; /* a signal came first, and must go on */
    ptrace(PTRACE_DETACH, child, NULL, (long)status);
    return 0;
}
