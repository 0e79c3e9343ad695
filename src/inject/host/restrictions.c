/* An application may restrict itself in ways that our system calls or our memory would break. We
 * stay out of one that starts so, and withdraw before one becomes so. */
#include <linux/seccomp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "inject/host/host.h"

/* Below this limit, the application could run short of the tens of MiB that we map. */
#define AMPLE_ADDRESS_SPACE ((rlim_t)1 << 30)

static void *next_prctl, *next_syscall, *next_mlockall, *next_setrlimit64, *next_prlimit64;

static long number_after(const char *text, const char *label)
{
    const char *found = strstr(text, label);
    return found ? strtol(found + strlen(label), NULL, 10) : 0;
}

struct own_status own_status(void)
{
    static char text[16384]; /* the list of a user's groups may take 11 KiB */
    read_raw("/proc/self/status", text, sizeof text);
    return (struct own_status){
        (pid_t)number_after(text, "\nPid:"),
        (uint32_t)(number_after(text, "\nSeccomp:") + number_after(text, "\nSeccomp_filters:"))};
}

static rlim_t limit_on(int resource)
{
    struct rlimit limit = {RLIM_INFINITY};
    raw_syscall(SYS_prlimit64, 0, resource, NULL, &limit);
    return limit.rlim_cur;
}

bool memory_is_restricted(void)
{
    return limit_on(RLIMIT_AS) < AMPLE_ADDRESS_SPACE || limit_on(RLIMIT_DATA) < AMPLE_ADDRESS_SPACE;
}

int timers_allowed(int most)
{
    rlim_t share = limit_on(RLIMIT_SIGPENDING) / 8;
    return share < (rlim_t)most ? (int)share : most;
}

/* Without a program, the call only asks what the kernel supports. */
static void before_seccomp(bool is_strict, unsigned long program)
{
    if (is_strict || program)
        host_withdraw(OBSTACLE_SECCOMP);
}

EXPORTED int prctl(int option, ...)
{
    unsigned long word[4];
    va_list arguments;
    va_start(arguments, option);
    for (int i = 0; i < 4; i++)
        word[i] = va_arg(arguments, unsigned long);
    va_end(arguments);
    if (option == PR_SET_SECCOMP)
        before_seccomp(word[0] == SECCOMP_MODE_STRICT, word[1]);
    return NEXT(prctl)(option, word[0], word[1], word[2], word[3]);
}

/* With fixed parameters it can end in a tail call, which a raw clone onto a new stack needs. */
typedef long syscall_function(long, long, long, long, long, long, long);
EXPORTED syscall_function watch_syscall __asm__("syscall");
long watch_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    if (number == SYS_seccomp && a <= SECCOMP_SET_MODE_FILTER)
        before_seccomp(a == SECCOMP_SET_MODE_STRICT && !(int)b, (unsigned long)c);
    else if (number == SYS_prctl && (int)a == PR_SET_SECCOMP)
        before_seccomp(b == SECCOMP_MODE_STRICT, (unsigned long)c);
    return ((syscall_function *)NEXT_ADDRESS(syscall))(number, a, b, c, d, e, f);
}

/* All that is mapped counts against the limit. */
EXPORTED int mlockall(int flags)
{
    if (in_hosted_process() && limit_on(RLIMIT_MEMLOCK) != RLIM_INFINITY)
        host_withdraw(OBSTACLE_MEMORY_LIMIT);
    return NEXT(mlockall)(flags);
}

static void before_limit(pid_t pid, __rlimit_resource_t resource, const rlim_t *limit)
{
    if (pid == 0 && (resource == RLIMIT_AS || resource == RLIMIT_DATA) && limit &&
        *limit < AMPLE_ADDRESS_SPACE)
        host_withdraw(OBSTACLE_MEMORY_LIMIT);
}

/* setrlimit and prlimit have twins for programs that are built with 64-bit file offsets. */
EXPORTED int watch_setrlimit(__rlimit_resource_t resource,
                             const struct rlimit64 *limit) __asm__("setrlimit");
int watch_setrlimit(__rlimit_resource_t resource, const struct rlimit64 *limit)
{
    return setrlimit64(resource, limit);
}

EXPORTED int setrlimit64(__rlimit_resource_t resource, const struct rlimit64 *limit)
{
    before_limit(0, resource, &limit->rlim_cur);
    return NEXT(setrlimit64)(resource, limit);
}

EXPORTED int watch_prlimit(pid_t pid, __rlimit_resource_t resource, const struct rlimit64 *limit,
                           struct rlimit64 *old) __asm__("prlimit");
int watch_prlimit(pid_t pid, __rlimit_resource_t resource, const struct rlimit64 *limit,
                  struct rlimit64 *old)
{
    return prlimit64(pid, resource, limit, old);
}

EXPORTED int prlimit64(pid_t pid, __rlimit_resource_t resource, const struct rlimit64 *limit,
                       struct rlimit64 *old)
{
    before_limit(pid, resource, limit ? &limit->rlim_cur : NULL);
    return NEXT(prlimit64)(pid, resource, limit, old);
}
