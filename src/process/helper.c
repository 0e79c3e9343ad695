#include "process/helper.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "process/descriptors.h"

#define MAX_OUTPUT_BYTES (16 * MIB)
enum {
    LEAVING_MS = 1000
};

/* Forks a child whose descriptor `as` is pair[1]; the parent keeps pair[0]. */
static pid_t fork_onto(const int pair[2], int as, struct error *err)
{
    pid_t pid = fork();
    if (pid == 0) {
        descriptors_keep_only(pair[1], as);
        return 0;
    }
    if (pid < 0) {
        error_errno(err, "cannot start a process");
        close(pair[0]);
    }
    close(pair[1]);
    return pid;
}

int helper_start(struct helper *helper, void (*body)(const void *argument), const void *argument,
                 struct error *err)
{
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return error_errno(err, "cannot create a socket");
    pid_t pid = fork_onto(pair, STDIN_FILENO, err);
    if (pid == 0) {
        body(argument);
        _exit(0);
    }
    if (pid < 0)
        return -1;
    *helper = (struct helper){.pid = pid, .link = pair[0]};
    return 0;
}

bool helper_send(const struct helper *helper, const void *packet, size_t size)
{
    return helper->pid &&
           send(helper->link, packet, size, MSG_NOSIGNAL | MSG_DONTWAIT) == (ssize_t)size;
}

static bool becomes_readable(int fd, int timeout_ms)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, timeout_ms) > 0;
}

bool helper_receive(const struct helper *helper, void *packet, size_t size, int timeout_ms)
{
    return helper->pid && becomes_readable(helper->link, timeout_ms) &&
           recv(helper->link, packet, size, MSG_TRUNC) == (ssize_t)size;
}

/* Returns its wait status, or -1 if it had to be killed. */
static int reap(pid_t pid, int64_t deadline_ns)
{
    int status = -1;
    while (waitpid(pid, &status, WNOHANG) == 0) {
        if (!ms_until(deadline_ns)) {
            kill(pid, SIGKILL); /* and no wait: it may be stuck in a file system */
            return -1;
        }
        nanosleep(&(struct timespec){.tv_nsec = NS_PER_MS / 5}, NULL);
    }
    return status;
}

void helper_stop(struct helper *helper)
{
    if (!helper->pid)
        return;
    shutdown(helper->link, SHUT_RDWR);
    close(helper->link);
    reap(helper->pid, now_ns() + LEAVING_MS * NS_PER_MS);
    *helper = (struct helper){0};
}

static int capture(const char *const *argv, int timeout_ms, bool with_errors, struct buffer *output,
                   struct error *err)
{
    int64_t deadline_ns = now_ns() + timeout_ms * NS_PER_MS;
    int pair[2];
    if (pipe2(pair, O_CLOEXEC) < 0)
        return error_errno(err, "cannot create a pipe");
    pid_t pid = fork_onto(pair, STDOUT_FILENO, err);
    if (pid == 0) {
        sigset_t none;
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, NULL);
        if (with_errors)
            dup2(STDOUT_FILENO, STDERR_FILENO);
        execvp(argv[0], (char *const *)argv);
        _exit(127);
    }
    if (pid < 0)
        return -1;
    char block[4096];
    for (ssize_t got; output->size < MAX_OUTPUT_BYTES &&
                      becomes_readable(pair[0], ms_until(deadline_ns)) &&
                      (got = read(pair[0], block, sizeof block)) > 0;)
        buffer_add(output, block, (size_t)got);
    close(pair[0]);
    int status = reap(pid, deadline_ns);
    if (status < 0)
        return error_set(err, "'%s' did not finish within %d ms", argv[0], timeout_ms);
    if (WIFEXITED(status) && WEXITSTATUS(status) == 127 && !output->size)
        return error_set(err, "'%s' was not found", argv[0]);
    return status == 0 ? 0 : error_set(err, "'%s' failed", argv[0]);
}

/* With SIGCHLD ignored, as our parent may have left it, the kernel would discard the status. */
static int capture_waitably(const char *const *argv, int timeout_ms, bool with_errors,
                            struct buffer *output, struct error *err)
{
    struct sigaction before;
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &before);
    int result = capture(argv, timeout_ms, with_errors, output, err);
    sigaction(SIGCHLD, &before, NULL);
    return result;
}

int helper_capture(const char *const *argv, int timeout_ms, struct buffer *output,
                   struct error *err)
{
    return capture_waitably(argv, timeout_ms, false, output, err);
}

int helper_capture_all(const char *const *argv, int timeout_ms, struct buffer *output,
                       struct error *err)
{
    return capture_waitably(argv, timeout_ms, true, output, err);
}
