/* Timers that signal one thread. Raw calls, as glibc's may allocate. */
#include "inject/host/host.h"

enum {
    MOST_TIMERS = 8192,
    RESERVED = -1,
};

static _Atomic int open_timers[MOST_TIMERS]; /* each ID plus 1 */

static struct timespec timespec_of(int64_t ns)
{
    return (struct timespec){.tv_sec = ns / NS_PER_S, .tv_nsec = ns % NS_PER_S};
}

int64_t time_on(clockid_t clock)
{
    struct timespec now = {0};
    raw_syscall(SYS_clock_gettime, clock, &now); /* the application may have disabled rdtsc */
    return now.tv_sec * NS_PER_S + now.tv_nsec;
}

int64_t random_below(int64_t limit)
{
    uint64_t noise = (uint64_t)time_on(CLOCK_MONOTONIC) * 0x9e3779b97f4a7c15 >> 16;
    return (int64_t)(noise % (uint64_t)limit);
}

void timer_open(struct timer *timer, clockid_t clock)
{
    struct sigevent event = {
        .sigev_notify = SIGEV_THREAD_ID,
        .sigev_signo = OUR_SIGNAL,
        .sigev_value.sival_ptr = timer,
        ._sigev_un._tid = (pid_t)raw_syscall(SYS_gettid),
    };
    int allowed = timers_allowed(MOST_TIMERS);
    timer->slot = 0;
    for (int unused = 0; timer->slot < allowed && !atomic_compare_exchange_strong(
                                                      &open_timers[timer->slot], &unused, RESERVED);
         unused = 0)
        timer->slot++;
    timer->exists =
        timer->slot < allowed && raw_syscall(SYS_timer_create, clock, &event, &timer->id) == 0;
    if (timer->slot < allowed)
        open_timers[timer->slot] = timer->exists ? timer->id + 1 : 0;
    if (!timer->exists)
        report_obstacle(OBSTACLE_SIGNAL_LIMIT);
}

static void delete_timer(int slot)
{
    int id = atomic_exchange(&open_timers[slot], 0) - 1;
    if (id >= 0)
        raw_syscall(SYS_timer_delete, id);
}

void timer_close(struct timer *timer)
{
    if (timer->exists)
        delete_timer(timer->slot);
    timer->exists = false;
}

void timers_delete_all(void)
{
    for (int slot = 0; slot < MOST_TIMERS; slot++)
        delete_timer(slot);
}

void timers_forget(void)
{
    for (int slot = 0; slot < MOST_TIMERS; slot++)
        if (open_timers[slot])
            open_timers[slot] = 0;
}

void timer_arm(const struct timer *timer, int64_t delay_ns, int64_t period_ns)
{
    struct itimerspec schedule = {timespec_of(period_ns), timespec_of(delay_ns)};
    if (timer->exists)
        raw_syscall(SYS_timer_settime, timer->id, 0, &schedule, NULL);
}

bool timer_sent(const struct timer *timer, const siginfo_t *info)
{
    return info && info->si_code == SI_TIMER && info->si_value.sival_ptr == timer;
}
