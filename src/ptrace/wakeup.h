/* Whether the sampler woke when it meant to. On a busy CPU it may have to wait until the scheduler
 * looks, at a tick or at a system call, and what it sees then is no fair sample. */
#ifndef FIRN_PTRACE_WAKEUP_H
#define FIRN_PTRACE_WAKEUP_H

#include <stdbool.h>
#include <stdint.h>

struct wakeups {
    int schedstat_fd;
    int64_t waiting_ns;
    double late_share; /* of the recent wakeups */
};

enum wakeup {
    WAKEUP_PROMPT,
    WAKEUP_LATE,         /* pass this round over: the next stands for it */
    WAKEUP_USUALLY_LATE, /* it will not get better, so sample, and say so */
};

/* Also asks the kernel for prompt wakeups, unless a security policy may kill whoever does. */
struct wakeups wakeups_open(bool may_ask);
void wakeups_close(struct wakeups *wakeups);
enum wakeup wakeup_judge(struct wakeups *wakeups, int64_t delay_ns);

#endif
