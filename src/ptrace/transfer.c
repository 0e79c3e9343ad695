#include "ptrace/transfer.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/text.h"
#include "process/procfs.h"

enum {
    SYSCALL_BYTES = 2,
    MOST_BYTES_PER_CALL = 0x7ffff000,
    MEMORY_DEVICES = 1, /* the major number of /dev/zero and /dev/urandom */
};

/* Points the call at what is left of the first element that is not done. */
static bool aim_at_element(pid_t tid, registers_t *call, uint64_t vector, uint64_t count,
                           uint64_t done)
{
    struct iovec elements[IOV_MAX];
    if (count > IOV_MAX || !proc_read_memory(tid, vector, elements, count * sizeof *elements))
        return false;
    for (const struct iovec *element = elements; element < elements + count; element++) {
        if (done < element->iov_len) {
            call->rsi = (uint64_t)element->iov_base + done;
            call->rdx = element->iov_len - done;
            return true;
        }
        done -= element->iov_len;
    }
    return false;
}

/* The first part has carried the address and any descriptors. */
static bool aim_at_message(pid_t tid, registers_t *call, uint64_t done)
{
    struct msghdr message;
    bool receives = call->orig_rax == SYS_recvmsg;
    call->rax = receives ? SYS_recvfrom : SYS_sendto;
    call->r10 = call->rdx; /* the flags */
    call->r8 = call->r9 = 0;
    return proc_read_memory(tid, call->rsi, &message, sizeof message) &&
           !(receives && message.msg_control) &&
           aim_at_element(tid, call, (uint64_t)message.msg_iov, message.msg_iovlen, done);
}

static bool shorten(unsigned long long *size, uint64_t done)
{
    bool is_left = *size > done;
    *size -= done;
    return is_left;
}

/* Turns the application's call into one that moves the next bytes. False if none are left. */
static bool aim_at_rest(pid_t tid, registers_t *call, uint64_t done)
{
    call->rax = call->orig_rax;
    if (done >= MOST_BYTES_PER_CALL)
        return false;
    switch (call->orig_rax) {
    case SYS_read:
    case SYS_write:
    case SYS_recvfrom:
    case SYS_sendto:
        call->rsi += done;
        return shorten(&call->rdx, done);
    case SYS_getrandom:
        call->rdi += done;
        return shorten(&call->rsi, done);
    case SYS_sendfile: /* for this and the next, the kernel has moved the offsets */
        return shorten(&call->r10, done);
    case SYS_copy_file_range:
        return shorten(&call->r8, done);
    case SYS_readv:
    case SYS_writev:
        call->rax = call->orig_rax == SYS_readv ? SYS_read : SYS_write;
        return aim_at_element(tid, call, call->rsi, call->rdx, done);
    case SYS_recvmsg:
    case SYS_sendmsg:
        return aim_at_message(tid, call, done);
    default:
        return false;
    }
}

static bool blocks(pid_t tid, int fd)
{
    struct proc_text info;
    proc_read(path_of("/proc/%d/fdinfo/%d", tid, fd), &info);
    int flags = proc_open_flags(&info);
    return flags >= 0 && !(flags & O_NONBLOCK);
}

/* Before Linux 5.16 all local sockets have one protocol name, and only their table has the type. */
static bool is_stream_socket(pid_t tid, const char *descriptor, ino_t inode)
{
    char protocol[32] = "";
    getxattr(descriptor, "system.sockprotoname", protocol, sizeof protocol - 1);
    if (!text_equal(protocol, "UNIX"))
        return text_matches_any(protocol, "TCP* MPTCP* UNIX-STREAM");
    struct buffer table = {0};
    proc_read_all(tid, "net/unix", &table);
    struct path connected_stream = path_of(" 0001 03 %5ju", (uintmax_t)inode);
    const char *row = strstr(buffer_text(&table), connected_stream.text);
    bool is_stream = row && strchr(" \n", row[strlen(connected_stream.text)]);
    buffer_free(&table);
    return is_stream;
}

/* Where a short count is usual, as in a read from a pipe, asking for more could block for ever. */
static bool moves_all_or_fails(pid_t tid, const registers_t *next)
{
    if (next->rax == SYS_getrandom || next->rax == SYS_copy_file_range)
        return true;
    int fd = (int)next->rdi;
    struct path descriptor = path_of("/proc/%d/fd/%d", tid, fd);
    struct statx file; /* from the cache, so that a file server cannot hold the thread up */
    if (!blocks(tid, fd) ||
        statx(AT_FDCWD, descriptor.text, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, &file) < 0)
        return false;
    switch (next->rax) {
    case SYS_read:
        return S_ISCHR(file.stx_mode) && file.stx_rdev_major == MEMORY_DEVICES;
    case SYS_write: /* only a fatal signal interrupts a write to a file */
        return !S_ISREG(file.stx_mode) && !S_ISBLK(file.stx_mode);
    case SYS_sendfile:
        return !S_ISFIFO(file.stx_mode);
    case SYS_sendto:
        return !(next->r10 & MSG_DONTWAIT);
    default:
        return (next->r10 & (MSG_WAITALL | MSG_PEEK | MSG_DONTWAIT)) == MSG_WAITALL &&
               is_stream_socket(tid, descriptor.text, file.stx_ino);
    }
}

bool transfer_is_cut(pid_t tid, const registers_t *registers)
{
    registers_t next = *registers;
    return syscall_is_returning(registers) && (int64_t)registers->rax > 0 &&
           aim_at_rest(tid, &next, registers->rax) && moves_all_or_fails(tid, &next) &&
           (next.rax == registers->orig_rax || !has_own_filter(tid));
}

static bool is_socket(pid_t tid, int fd)
{
    char target[sizeof "socket:"] = "";
    return readlink(path_of("/proc/%d/fd/%d", tid, fd).text, target, sizeof target - 1) > 0 &&
           text_equal(target, "socket:");
}

/* A call that has moved bytes raises no SIGPIPE if the peer leaves, so its rest must raise none. */
static void spare_sigpipe(pid_t tid, registers_t *call)
{
    if (call->rax == SYS_write && is_socket(tid, (int)call->rdi) && !has_own_filter(tid)) {
        call->rax = SYS_sendto;
        call->r10 = call->r8 = call->r9 = 0;
    }
    if (call->rax == SYS_sendto)
        call->r10 |= MSG_NOSIGNAL;
}

static uint64_t size_of_call(const registers_t *call)
{
    if (call->rax == SYS_getrandom)
        return call->rsi;
    if (call->rax == SYS_sendfile)
        return call->r10;
    return call->rax == SYS_copy_file_range ? call->r8 : call->rdx;
}

static bool has_pending_signal(pid_t tid)
{
    siginfo_t info;
    struct __ptrace_peeksiginfo_args own = {.nr = 1}, shared = {0, PTRACE_PEEKSIGINFO_SHARED, 1};
    return ptrace(PTRACE_PEEKSIGINFO, tid, &own, &info) > 0 ||
           ptrace(PTRACE_PEEKSIGINFO, tid, &shared, &info) > 0;
}

static bool call_for_rest(struct transfer *transfer, pid_t tid)
{
    registers_t next = transfer->original;
    if (!aim_at_rest(tid, &next, transfer->done_bytes))
        return false;
    spare_sigpipe(tid, &next);
    transfer->asked_bytes = size_of_call(&next);
    next.rip -= SYSCALL_BYTES;
    next.orig_rax = (uint64_t)-1; /* or the kernel would take the call's number for a result */
    registers_set(tid, &next);
    return true;
}

void transfer_begin(struct transfer *transfer, pid_t tid, const registers_t *registers)
{
    *transfer = (struct transfer){.original = *registers, .done_bytes = registers->rax};
    call_for_rest(transfer, tid);
}

bool transfer_step(struct transfer *transfer, pid_t tid)
{
    registers_t now;
    if (!registers_get(tid, &now))
        return false;
    int64_t result = (int64_t)now.rax;
    if (result == -ENOSYS) { /* its entry, where a pending request to stop is spent */
        if (transfer->must_end)
            ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
        return true;
    }
    transfer->done_bytes += result > 0 ? (uint64_t)result : 0;
    /* The socket would have kept this error for the next call. It must not pass for the stream's
     * end. */
    if (now.orig_rax == SYS_recvfrom && result < 0 && result != -EAGAIN &&
        !syscall_was_interrupted(&now))
        transfer->failure = result;
    bool is_whole = (uint64_t)result == transfer->asked_bytes;
    bool was_cut = syscall_was_interrupted(&now) || (result > 0 && has_pending_signal(tid));
    return (is_whole || was_cut) && !transfer->must_end && call_for_rest(transfer, tid);
}

void transfer_end(const struct transfer *transfer, pid_t tid)
{
    registers_t last = transfer->original;
    last.rax = transfer->failure ? (uint64_t)transfer->failure : transfer->done_bytes;
    registers_set(tid, &last);
}
