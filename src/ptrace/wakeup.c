#include "ptrace/wakeup.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "ptrace/tasks.h"

#define SHORT_SLICE_NS 500000 /* under the kernel's usual one, but enough for a round */
#define PROMPT_NS 60000
#define MEMORY (15.0 / 16)
#define MOST_PASSED_OVER 0.6

/* From Linux 6.12, a task that asks for short slices takes a busy CPU when it wakes, and not at the
 * next tick. Older kernels ignore the wish. */
static void ask_for_prompt_wakeups(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime_ns, deadline_ns, period_ns;
    } wish = {sizeof wish, SCHED_OTHER, .nice = nice(0), .runtime_ns = SHORT_SLICE_NS};
    if (sched_getscheduler(0) == SCHED_OTHER)
        syscall(SYS_sched_setattr, 0, &wish, 0);
    prctl(PR_SET_TIMERSLACK, 1);
}

struct wakeups wakeups_open(bool may_ask)
{
    if (may_ask)
        ask_for_prompt_wakeups();
    return (struct wakeups){open("/proc/self/schedstat", O_RDONLY | O_CLOEXEC)};
}

void wakeups_close(struct wakeups *wakeups)
{
    close(wakeups->schedstat_fd);
}

/* A CPU that is slow to leave its sleep delays us too, but by nothing that the application does. */
enum wakeup wakeup_judge(struct wakeups *wakeups, int64_t delay_ns)
{
    struct schedstat own;
    bool is_late = false;
    if (delay_ns > PROMPT_NS && schedstat_read(wakeups->schedstat_fd, &own)) {
        is_late = own.waiting_ns - wakeups->waiting_ns > delay_ns / 2;
        wakeups->waiting_ns = own.waiting_ns;
    }
    wakeups->late_share = MEMORY * wakeups->late_share + (1 - MEMORY) * is_late;
    if (!is_late)
        return WAKEUP_PROMPT;
    return wakeups->late_share > MOST_PASSED_OVER ? WAKEUP_USUALLY_LATE : WAKEUP_LATE;
}
