/* Calls that wait under another mask. If our signal was blocked past our wrappers, by sighold or by
 * a jump out of a handler, one is pending, and would end such a wait with EINTR. */
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>

#include "inject/host/host.h"

static void *next_sigsuspend, *next_pselect, *next_ppoll, *next_epoll_pwait;

static const sigset_t *with_ours(const sigset_t *mask, sigset_t *room)
{
    if (!mask || !host_is_present() || signal_handled_by_application())
        return mask;
    *room = *mask;
    sigaddset(room, OUR_SIGNAL);
    return room;
}

EXPORTED int sigsuspend(const sigset_t *mask)
{
    return NEXT(sigsuspend)(with_ours(mask, &(sigset_t){0}));
}

EXPORTED int pselect(int count, fd_set *readable, fd_set *writable, fd_set *failed,
                     const struct timespec *timeout, const sigset_t *mask)
{
    return NEXT(pselect)(count, readable, writable, failed, timeout,
                         with_ours(mask, &(sigset_t){0}));
}

EXPORTED int ppoll(struct pollfd *watched, nfds_t count, const struct timespec *timeout,
                   const sigset_t *mask)
{
    return NEXT(ppoll)(watched, count, timeout, with_ours(mask, &(sigset_t){0}));
}

EXPORTED int epoll_pwait(int fd, struct epoll_event *events, int count, int timeout_ms,
                         const sigset_t *mask)
{
    return NEXT(epoll_pwait)(fd, events, count, timeout_ms, with_ours(mask, &(sigset_t){0}));
}
