#include "machine/perf_access.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/sysroot.h"

static int64_t read_paranoid(void)
{
    int64_t paranoid = 0;
    sysroot_read_number("/proc/sys/kernel/perf_event_paranoid", &paranoid);
    return paranoid;
}

const char *perf_remedy(void)
{
    if (read_paranoid() > 2)
        return "ask for kernel.perf_event_paranoid=2";
    return prctl(PR_GET_SECCOMP) > 0
               ? "give the container CAP_PERFMON, or let its filter pass perf_event_open"
               : "ask the administrator to allow perf events";
}

static int explain_refusal(int code, struct error *err)
{
    int64_t paranoid = read_paranoid();
    bool denied = code == EACCES || code == EPERM, filtered = prctl(PR_GET_SECCOMP) > 0;
    errno = code;
    if (code == EACCES && paranoid > 2)
        return error_set(err,
                         "kernel.perf_event_paranoid is %d, which refuses perf events to "
                         "ordinary users",
                         (int)paranoid);
    if (filtered && (denied || code == ENOSYS))
        return error_set(err, "a seccomp filter, such as a container's, refuses perf_event_open");
    if (denied)
        return error_errno(err, "a security policy refuses perf_event_open");
    if (code == ENOSYS)
        return error_set(err, "this kernel has no perf events");
    return error_errno(err, "perf_event_open failed");
}

static int open_event(struct perf_event_attr *attr, pid_t pid, int cpu)
{
    return (int)syscall(SYS_perf_event_open, attr, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

int perf_open(struct perf_event_attr *attr, pid_t pid, int cpu, struct error *err)
{
    attr->size = sizeof *attr;
    int fd = open_event(attr, pid, cpu);
    if (fd < 0 && errno == EACCES && !attr->exclude_kernel) {
        attr->exclude_kernel = attr->exclude_hv = 1;
        fd = open_event(attr, pid, cpu);
    }
    return fd < 0 ? explain_refusal(errno, err) : fd;
}
