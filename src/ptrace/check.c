/* Whether this kernel, and the policies on it, let the sampler work. */
#include <errno.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/sysroot.h"
#include "process/procfs.h"
#include "ptrace/sampler.h"

enum {
    DESCRIPTORS_PER_THREAD = 3,
    SPARED_DESCRIPTORS = 32,
};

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

static int check_proc(struct error *err)
{
    struct proc_text text;
    proc_read(path_of("/proc/self/status"), &text);
    if (proc_number(&text, "\nPid:") != getpid())
        return error_set(err, "/proc belongs to another PID namespace");
    if (proc_read(path_of("/proc/self/schedstat"), &text) <= 0 || !strcmp(text.text, "0 0 0\n"))
        return error_set(err, "this kernel keeps no /proc/PID/schedstat");
    return 0;
}

/* Without a free descriptor, the sampler could read nothing of any thread. */
static int check_descriptors(pid_t pid, struct error *err)
{
    struct rlimit limit = {0};
    pid_list processes = {0}, threads = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    proc_list_tree(pid, &processes, &threads);
    size_t needed = DESCRIPTORS_PER_THREAD * threads.count + SPARED_DESCRIPTORS;
    array_free(&processes);
    array_free(&threads);
    if (needed > limit.rlim_max)
        return error_set(err, "the timer needs a limit on open files (ulimit -Hn) of %zu", needed);
    return 0;
}

/* Reading memory takes the same leave as tracing, and the kernel asks for that before it looks at
 * the address. A filter against ptrace answers before the kernel looks for process 0. */
int ptrace_check_running(pid_t pid, struct error *err)
{
    if (check_proc(err) < 0 || check_descriptors(pid, err) < 0)
        return -1;
    pid_t tid = proc_living_thread(pid);
    struct proc_text status;
    proc_read(path_of("/proc/%d/status", tid), &status);
    int64_t tracer = proc_number(&status, "\nTracerPid:"), scope = 0;
    if (tracer > 0)
        return error_set(err, "process %d traces it already", (int)tracer);
    char byte;
    struct iovec to = {&byte, sizeof byte}, from = {NULL, sizeof byte};
    if (survives_asking() && ptrace(PTRACE_SEIZE, 0, NULL, NULL) < 0 && errno == ESRCH &&
        (process_vm_readv(tid, &to, 1, &from, 1, 0) >= 0 || errno == EFAULT))
        return 0;
    if (sysroot_read_number("/proc/sys/kernel/yama/ptrace_scope", &scope) && scope == 1)
        return error_set(err, "kernel.yama.ptrace_scope is 1, which lets firn trace only what it "
                              "has started");
    return explain_refusal(err);
}

int ptrace_check(pid_t child, struct error *err)
{
    if (check_proc(err) < 0)
        return -1;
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
