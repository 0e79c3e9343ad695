/* A PMU for machines without one, preloaded into the agent. At the system call, it stands software
 * events in for raw and generic hardware ones, as STAND_IN_EVENTS says in "CONFIG=WHAT ...":
 *   clock    one count for each 1/SPEED ns of CPU time
 *   faults   page faults, each as FAULT_COUNTS counts
 *   reject   EINVAL
 * Any other raw event opens and never counts. STAND_IN_COVERAGE makes them look multiplexed. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SPEED = 10,
    FAULT_COUNTS = 100000,
    MAX_FD = 4096,
};

static uint64_t scale_of_fd[MAX_FD], running_at[MAX_FD];

static int is_set_to(uint64_t config, const char *what)
{
    char setting[64];
    const char *events = getenv("STAND_IN_EVENTS");
    snprintf(setting, sizeof setting, "0x%04x=%s", (unsigned)config, what);
    return events && strstr(events, setting);
}

long syscall(long number, ...)
{
    long (*real)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
    long args[6];
    va_list list;
    va_start(list, number);
    for (int i = 0; i < 6; i++)
        args[i] = va_arg(list, long);
    va_end(list);
    struct perf_event_attr *given = (struct perf_event_attr *)args[0];
    if (number != SYS_perf_event_open ||
        (given->type != PERF_TYPE_RAW && given->type != PERF_TYPE_HARDWARE))
        return real(number, args[0], args[1], args[2], args[3], args[4], args[5]);
    if (is_set_to(given->config, "reject"))
        return errno = EINVAL, -1;

    struct perf_event_attr attr = *given;
    int faults = is_set_to(attr.config, "faults"), clock = is_set_to(attr.config, "clock");
    uint64_t scale = faults ? FAULT_COUNTS : SPEED;
    attr.type = PERF_TYPE_SOFTWARE;
    attr.config = faults  ? PERF_COUNT_SW_PAGE_FAULTS
                  : clock ? PERF_COUNT_SW_TASK_CLOCK
                          : PERF_COUNT_SW_DUMMY;
    attr.sample_period /= scale;
    long fd = real(number, &attr, args[1], args[2], args[3], args[4]);
    if (fd >= 0 && fd < MAX_FD) {
        scale_of_fd[fd] = scale;
        running_at[fd] = attr.read_format & PERF_FORMAT_TOTAL_TIME_ENABLED ? 2 : 1;
    }
    return fd;
}

ssize_t read(int fd, void *bytes, size_t size)
{
    ssize_t got = ((ssize_t(*)(int, void *, size_t))dlsym(RTLD_NEXT, "read"))(fd, bytes, size);
    const char *setting = getenv("STAND_IN_COVERAGE");
    if (got >= 16 && fd < MAX_FD && scale_of_fd[fd]) {
        uint64_t *count_and_time = bytes, *running = count_and_time + running_at[fd];
        double coverage = setting ? strtod(setting, NULL) : 1;
        count_and_time[0] = (uint64_t)((double)(count_and_time[0] * scale_of_fd[fd]) * coverage);
        *running = (uint64_t)((double)*running * coverage);
    }
    return got;
}

int close(int fd)
{
    if (fd >= 0 && fd < MAX_FD)
        scale_of_fd[fd] = 0;
    return ((int (*)(int))dlsym(RTLD_NEXT, "close"))(fd);
}
