/* The collector of a script's steps. While a launcher of the script runs, its ranks have agents of
 * their own, and this one pauses. */
#include <fcntl.h>
#include <signal.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "agent/collector.h"
#include "base/clock.h"
#include "base/memory.h"
#include "process/procfs.h"
#include "wire/script.h"

#define POLL_NS (100 * NS_PER_MS) /* before Linux 5.3, nothing tells of a launcher's end */
#define PIDFD_OPEN 434            /* on every architecture */

struct steps {
    int pipe[2], wake_fd;
    bool has_resumed;
    ARRAY(struct launcher_process {
        pid_t pid;
        int fd;
    }) running;
};

static void wake_on(const struct steps *steps, int fd)
{
    epoll_ctl(steps->wake_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN});
}

static void *steps_open(struct recording *recording)
{
    struct steps steps = {0};
    if (!recording->orders->follows_launches || pipe2(steps.pipe, O_NONBLOCK | O_CLOEXEC) < 0)
        return NULL;
    steps.wake_fd = epoll_create1(EPOLL_CLOEXEC);
    wake_on(&steps, steps.pipe[0]);
    recording_wake_on(recording, steps.wake_fd);
    recording_share(recording, STEPS_VARIABLE, steps.pipe[1]);
    recording_preload(recording, HOOK_LIBRARY);
    struct steps *state = memory_new(1, sizeof *state);
    *state = steps;
    return state;
}

static void steps_drain(void *state, struct recording *recording)
{
    struct steps *steps = state;
    for (int32_t pid; read(steps->pipe[0], &pid, sizeof pid) == sizeof pid;) {
        struct launcher_process *launcher = array_push(&steps->running);
        *launcher = (struct launcher_process){pid, (int)syscall(PIDFD_OPEN, pid, 0)};
        wake_on(steps, launcher->fd);
    }
    size_t kept = 0;
    array_each (launcher, &steps->running) {
        if (process_runs(launcher->pid))
            steps->running.items[kept++] = *launcher;
        else
            close(launcher->fd);
    }
    steps->running.count = kept;
    steps->has_resumed |= recording->is_paused && !kept;
    recording->is_paused = kept > 0;
    if (kept)
        recording_wake_at(recording, now_ns() + POLL_NS);
}

/* By now the others have opened their windows again. firn, which looks at threads, wakes on
 * SIGCHLD. */
static void steps_write(void *state, struct recording *recording, const struct round *round)
{
    (void)recording, (void)round;
    struct steps *steps = state;
    if (steps->has_resumed)
        kill(getppid(), SIGCHLD);
    steps->has_resumed = false;
}

static void steps_close(void *state)
{
    struct steps *steps = state;
    array_free(&steps->running);
    free(steps);
}

const struct collector steps_collector = {
    .open = steps_open, .drain = steps_drain, .write = steps_write, .close = steps_close};
