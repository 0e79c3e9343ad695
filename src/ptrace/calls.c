#include "ptrace/calls.h"

#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "base/memory.h"
#include "process/procfs.h"

enum {
    CONTENDED = 2, /* the word of a mutex that has waiters, in glibc, libgomp and Rust */
    SIZE_DIGITS = 3,
    UNKNOWN_CALL = -2,
};

enum form {
    PLAIN,
    ON_DESCRIPTOR, /* in its first argument, as with READS and WRITES */
    READS,
    WRITES,
    ON_PATH,
    SLEEPS,
    POLLS,
    SELECTS,
    FUTEX,
};

#define CALL(name, ...) [SYS_##name] = {#name, __VA_ARGS__}
/* clang-format off */
static const struct known_call {
    const char *name;
    enum form form;
    bool has_size; /* in its third argument */
} calls[] = {
    CALL(read, READS, true), CALL(pread64, READS, true), CALL(readv, READS), CALL(preadv, READS),
    CALL(preadv2, READS),
    CALL(write, WRITES, true), CALL(pwrite64, WRITES, true), CALL(writev, WRITES),
    CALL(pwritev, WRITES), CALL(pwritev2, WRITES), CALL(sendfile, WRITES),
    CALL(copy_file_range, READS), CALL(splice, ON_DESCRIPTOR),
    CALL(fsync, ON_DESCRIPTOR), CALL(fdatasync, ON_DESCRIPTOR), CALL(syncfs, ON_DESCRIPTOR),
    CALL(sync_file_range, ON_DESCRIPTOR), CALL(sync, ON_PATH), CALL(msync, ON_PATH),
    CALL(close, ON_PATH), CALL(lseek, ON_DESCRIPTOR), CALL(fstat, ON_DESCRIPTOR),
    CALL(ftruncate, ON_DESCRIPTOR), CALL(fallocate, ON_DESCRIPTOR), CALL(flock, ON_DESCRIPTOR),
    CALL(fcntl, ON_DESCRIPTOR), CALL(ioctl, ON_DESCRIPTOR), CALL(getdents64, ON_DESCRIPTOR),
    CALL(openat, ON_PATH), CALL(newfstatat, ON_PATH), CALL(statx, ON_PATH), CALL(unlinkat, ON_PATH),
    CALL(renameat, ON_PATH), CALL(renameat2, ON_PATH), CALL(mkdirat, ON_PATH),
    CALL(faccessat, ON_PATH), CALL(truncate, ON_PATH),
    CALL(io_submit, ON_PATH), CALL(io_getevents, ON_PATH), CALL(io_uring_enter, ON_PATH),
    CALL(recvfrom, ON_DESCRIPTOR), CALL(recvmsg, ON_DESCRIPTOR), CALL(recvmmsg, ON_DESCRIPTOR),
    CALL(sendto, ON_DESCRIPTOR), CALL(sendmsg, ON_DESCRIPTOR), CALL(sendmmsg, ON_DESCRIPTOR),
    CALL(connect, ON_DESCRIPTOR), CALL(accept, ON_DESCRIPTOR), CALL(accept4, ON_DESCRIPTOR),
    CALL(nanosleep, SLEEPS), CALL(clock_nanosleep, SLEEPS),
    CALL(ppoll, POLLS), CALL(pselect6, SELECTS), CALL(epoll_pwait, PLAIN),
    CALL(futex, FUTEX), CALL(semop, PLAIN), CALL(semtimedop, PLAIN), CALL(sched_yield, PLAIN),
    CALL(wait4, PLAIN), CALL(waitid, PLAIN), CALL(clone, PLAIN), CALL(execve, PLAIN),
    CALL(rt_sigsuspend, PLAIN), CALL(rt_sigtimedwait, PLAIN), CALL(restart_syscall, PLAIN),
    CALL(mmap, PLAIN), CALL(munmap, PLAIN), CALL(mremap, PLAIN), CALL(mprotect, PLAIN),
    CALL(brk, PLAIN), CALL(madvise, PLAIN),
#ifdef SYS_clone3
    CALL(clone3, PLAIN),
#endif
#ifdef SYS_open /* aarch64 lacks the old forms */
    CALL(open, ON_PATH), CALL(creat, ON_PATH), CALL(stat, ON_PATH), CALL(lstat, ON_PATH),
    CALL(access, ON_PATH), CALL(unlink, ON_PATH), CALL(rename, ON_PATH), CALL(mkdir, ON_PATH),
    CALL(rmdir, ON_PATH), CALL(poll, POLLS), CALL(select, SELECTS), CALL(epoll_wait, PLAIN),
    CALL(pause, PLAIN), CALL(vfork, PLAIN),
#endif
};
/* clang-format on */

static struct known_call known_call(const struct call *call)
{
    return (uint64_t)call->number < COUNT_OF(calls) ? calls[call->number] : (struct known_call){0};
}

/* "running", or the number, then six arguments unless the number is -1, and then both pointers. */
bool call_of_blocked(pid_t pid, pid_t tid, struct call *call)
{
    struct proc_text text;
    if (proc_read(path_of("/proc/%d/task/%d/syscall", pid, tid), &text) <= 0 || text.text[0] == 'r')
        return false;
    char *rest = text.text;
    *call = (struct call){strtoll(rest, &rest, 10), .result = -1};
    for (size_t i = 0; call->number != NO_CALL && i < COUNT_OF(call->arguments); i++)
        call->arguments[i] = strtoull(rest, &rest, 16);
    call->sp = strtoull(rest, &rest, 16);
    call->pc = strtoull(rest, &rest, 16);
    if (call->sp <= UINT32_MAX && call->pc <= UINT32_MAX && call->number != NO_CALL)
        call->number = UNKNOWN_CALL; /* 32-bit programs number them otherwise */
    return true;
}

/* -1 if it cannot be read. */
static int int_at(pid_t tid, uint64_t address)
{
    int value;
    return proc_read_memory(tid, address, &value, sizeof value) ? value : -1;
}

static bool awaits_mutex(const struct call *call)
{
    int operation = (int)call->arguments[1] & FUTEX_CMD_MASK;
    return operation == FUTEX_LOCK_PI ||
           ((operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET) &&
            (uint32_t)call->arguments[2] == CONTENDED);
}

/* A poll is taken to wait for the first of its descriptors, and so is a select for its last. */
static struct referent referent_of(const struct call *call, pid_t tid, struct paths *paths)
{
    const uint64_t *arguments = call->arguments;
    const struct referent clock = {OBJECT_CLOCK};
    switch (known_call(call).form) {
    case ON_DESCRIPTOR:
    case READS:
    case WRITES:
        return paths_of_descriptor(paths, tid, (int)arguments[0]);
    case ON_PATH:
        return (struct referent){OBJECT_FILE};
    case SLEEPS:
        return clock;
    case POLLS:
        return arguments[1]
                   ? paths_of_descriptor(paths, tid,
                                         int_at(tid, arguments[0] + offsetof(struct pollfd, fd)))
                   : clock;
    case SELECTS:
        return (int)arguments[0] ? paths_of_descriptor(paths, tid, (int)arguments[0] - 1) : clock;
    case FUTEX:
        return (struct referent){awaits_mutex(call) ? OBJECT_MUTEX : OBJECT_NONE};
    default:
        return (struct referent){OBJECT_NONE};
    }
}

/* Calls of nearly one size share a state. */
static int64_t rounded_size(const struct call *call)
{
    struct known_call known = known_call(call);
    int64_t size = call->result >= 0 ? call->result
                   : known.has_size  ? (int64_t)call->arguments[2]
                                     : 0;
    if (call_direction(call) == DIRECTIONS || size <= 0 || size > INT32_MAX)
        return 0;
    int spare = 64 - __builtin_clzll((uint64_t)size) - SIZE_DIGITS;
    return spare > 0 ? size >> spare << spare : size;
}

struct state call_describe(const struct call *call, pid_t tid, struct paths *paths)
{
    struct referent referent = referent_of(call, tid, paths);
    struct state state = {
        .object = referent.object, .path = referent.path, .size_bytes = rounded_size(call)};
    const char *name = call->number == NO_CALL ? CALL_PAGE_FAULT : known_call(call).name;
    snprintf(state.call, sizeof state.call, "%s", name ? name : "");
    return state;
}

enum direction call_direction(const struct call *call)
{
    enum form form = known_call(call).form;
    return form == READS ? READING : form == WRITES ? WRITING : DIRECTIONS;
}

pid_t call_mutex_owner(const struct call *call, pid_t tid)
{
    return int_at(tid, call->arguments[0] + offsetof(pthread_mutex_t, __data.__owner));
}
