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
#include "ptrace/syscalls.h"

enum {
    DESCRIPTORS_PER_THREAD = 4,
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

/* Returns `reach`. */
static enum reach refused(enum reach reach, bool is_child, struct error *err)
{
    int64_t scope = 0;
    sysroot_read_number("/proc/sys/kernel/yama/ptrace_scope", &scope);
    if (scope > 1)
        error_set(err, "kernel.yama.ptrace_scope is %d, which refuses ptrace", (int)scope);
    else if (scope == 1 && !is_child)
        error_set(err,
                  "kernel.yama.ptrace_scope is 1, which lets firn trace only what it has started");
    else
        error_set(err, "a security policy or another tracer keeps firn from using ptrace");
    return reach;
}

static int check_procfs(struct error *err)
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
enum reach ptrace_check_running(pid_t pid, struct error *err)
{
    if (check_procfs(err) < 0 || check_descriptors(pid, err) < 0)
        return REACH_NOTHING;
    pid_t tid = proc_living_thread(pid);
    char byte;
    if (!survives_asking() || (proc_copy_memory(tid, 0, &byte, sizeof byte) < 0 && errno != EFAULT))
        return refused(REACH_ACCOUNTS, false, err);
    if (syscalls_check(err) < 0)
        return REACH_STACKS;
    struct proc_text status;
    proc_read(path_of("/proc/%d/status", tid), &status);
    int64_t tracer = proc_number(&status, "\nTracerPid:");
    if (tracer > 0) {
        error_set(err, "process %d traces it already", (int)tracer);
        return REACH_STACKS;
    }
    return ptrace(PTRACE_SEIZE, 0, NULL, NULL) < 0 && errno == ESRCH
               ? REACH_STOPS
               : refused(REACH_STACKS, false, err);
}

enum reach ptrace_check(pid_t child, struct error *err)
{
    static char byte; /* a fork has it at the same address */
    int status = 0;
    if (check_procfs(err) < 0)
        return REACH_NOTHING;
    if (!survives_asking() || !proc_read_memory(child, (uint64_t)&byte, &byte, sizeof byte))
        return refused(REACH_ACCOUNTS, true, err);
    if (syscalls_check(err) < 0)
        return REACH_STACKS;
    if (ptrace(PTRACE_SEIZE, child, NULL, NULL) < 0)
        return refused(REACH_STACKS, true, err);
    ptrace(PTRACE_INTERRUPT, child, NULL, NULL);
    siginfo_t info = {0};
    waitid(P_PID, (id_t)child, &info, WEXITED | WNOWAIT);
    if (info.si_code == CLD_TRAPPED && !(info.si_status >> 8))
        status = info.si_status; /* a signal came first, and must go on */
    ptrace(PTRACE_DETACH, child, NULL, (long)status);
    return REACH_STOPS;
}
