/* The sampler of last resort, where perf events and ptrace are both refused: each thread has a
 * CPU-time timer. Its handler calls nothing in the C library. */
#include <sys/uio.h>
#include <time.h>

#include "inject/host/host.h"
#include "inject/timer/mappings.h"

/* Far below a tick, yet not so soon that arming the timer already fires it. */
#define SOONEST_NS 20000
/* Of CPU time between two looks at the clock during a delay. A timer on the wall clock would break
 * the thread's sleeps. */
#define DELAY_STEP_NS INT64_C(20000000)

static PER_THREAD struct {
    struct timer timer;
    pid_t tid;
    bool has_fired, is_delayed;
    int64_t unposted_ns;
} self;

static void *next_signal;

/* The kernel looks at CPU-time timers on its tick only. With a shorter period, every tick that
 * finds the thread running must fire, or short threads would be missed more than their due. */
static int64_t first_delay_ns(void)
{
    if (mailbox->period_ns <= mailbox->tick_ns)
        return SOONEST_NS;
    return SOONEST_NS + random_below(mailbox->period_ns);
}

static void arm_timer(void)
{
    int64_t left_ns = mailbox->from_ns - time_on(CLOCK_MONOTONIC);
    self.is_delayed = left_ns > 0;
    if (self.is_delayed)
        timer_arm(&self.timer, left_ns < DELAY_STEP_NS ? left_ns : DELAY_STEP_NS, 0);
    else
        timer_arm(&self.timer, first_delay_ns(), mailbox->period_ns);
}

static void start_timer(void)
{
    self.tid = (pid_t)raw_syscall(SYS_gettid);
    self.has_fired = false;
    self.unposted_ns = 0;
    timer_open(&self.timer, CLOCK_THREAD_CPUTIME_ID);
    arm_timer();
}

static void stop_timer(void)
{
    timer_close(&self.timer);
}

/* The kernel does the copying, and stops where readable memory ends: a coroutine's stack may end
 * anywhere. */
static void attach_stack(struct note *note, const ucontext_t *context)
{
    struct payload *payload = payload_claim(mailbox, note);
    if (!payload)
        return;
    for (int number = 0; number < REGISTER_COUNT; number++)
        payload->registers[number] = register_from_context(context, number);
    payload->floats.may_be_denormal = false;
#if defined(__x86_64__)
    if (context->uc_mcontext.fpregs)
        float_state_read(&payload->floats, (const char *)context->uc_mcontext.fpregs);
#endif
    struct iovec to = {payload->bytes, sizeof payload->bytes};
    struct iovec from = {(void *)payload->registers[REGISTER_SP], sizeof payload->bytes};
    long copied = raw_syscall(SYS_process_vm_readv, self.tid, &to, 1L, &from, 1L, 0L);
    payload->size = copied > 0 ? (uint64_t)copied : 0;
}

static int64_t weight_ns(const siginfo_t *info)
{
    int64_t weight = mailbox->period_ns * (1 + (int64_t)info->si_overrun);
    /* A thread's first sample also stands for the time after its last one. */
    if (!self.has_fired && weight < mailbox->tick_ns)
        weight = mailbox->tick_ns;
    self.has_fired = true;
    return weight;
}

static bool take_sample(const siginfo_t *info, ucontext_t *context)
{
    if (!timer_sent(&self.timer, info))
        return false;
    int64_t now_ns = time_on(CLOCK_MONOTONIC);
    if (mailbox->closed || window_is_over(mailbox_window(mailbox), now_ns) ||
        !stack_check(context)) {
        stop_timer();
        return true;
    }
    if (self.is_delayed) {
        arm_timer();
        return true;
    }
    self.unposted_ns += weight_ns(info);
    if (self.unposted_ns <= (mailbox->thinning - 1) * mailbox->period_ns)
        return true;
    struct note note = {
        .kind = NOTE_SAMPLE,
        .pid = reported_pid,
        .tid = self.tid,
        .time_ns = now_ns,
        .is_late = true,
        .weight = self.unposted_ns,
        .pc = register_from_context(context, REGISTER_PC),
    };
    attach_stack(&note, context);
    sample_post(mailbox, &note);
    self.unposted_ns = 0;
    mappings_fall_due();
    return true;
}

static bool begin_process(void)
{
    mappings_post_first();
    return true;
}

static void begin_child(void)
{
    self.timer.exists = false;
    mappings_inherit();
}

EXPORTED int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    if (number == OUR_SIGNAL)
        return signal_set_action(action, old);
    return stack_sigaction(number, action, old);
}

EXPORTED sighandler_t signal(int number, sighandler_t handler)
{
    return number == OUR_SIGNAL ? signal_set_handler(handler) : NEXT(signal)(number, handler);
}

const struct guest guest = {
    .mailbox_variable = MAILBOX_VARIABLE,
    .begin_thread = start_timer,
    .end_thread = stop_timer,
    .takes_signal = take_sample,
    .begin_process = begin_process,
    .begin_child = begin_child,
    .before_unload = mappings_post_due,
    .after_unload = mappings_fall_due,
    .before_fork_or_exit = mappings_post_due,
};
