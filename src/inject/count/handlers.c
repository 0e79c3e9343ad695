#include "inject/count/handlers.h"

#include <errno.h>
#include <string.h>

#include "inject/count/copy.h"
#include "inject/count/copy_lock.h"
#include "inject/host/host.h"

enum {
    CANCELLATION_SIGNAL = 32,
    SET_IDS_SIGNAL = 33,
};
#define TRUST_NS INT64_C(100000000) /* asking about every signal takes 50 us */
#define CANCELLATION_BIT (1UL << (CANCELLATION_SIGNAL - 1))

/* On x86-64 every handler gets all three arguments, whatever its flags say. */
typedef void (*full_handler)(int, siginfo_t *, void *);
typedef void (*any_function)(void);
typedef sighandler_t (*setter)(int, sighandler_t);

static _Atomic(sighandler_t) handlers[_NSIG];
static void (*evict)(ucontext_t *context);
static PER_THREAD bool holds_cancellation;
static void *next_sigaction, *next_signal, *next_sysv_signal;

void handlers_hold_cancellation(ucontext_t *context)
{
    holds_cancellation = !(context->uc_sigmask.__val[0] & CANCELLATION_BIT);
    context->uc_sigmask.__val[0] |= CANCELLATION_BIT;
}

void handlers_release_cancellation(ucontext_t *context)
{
    if (holds_cancellation)
        context->uc_sigmask.__val[0] &= ~CANCELLATION_BIT;
}

__attribute__((noinline)) static void put_back(int number, siginfo_t *info, ucontext_t *context)
{
    int saved_errno = errno;
    sigset_t all, before;
    memset(&all, 0xff, sizeof all);
    signal_set_raw_mask(SIG_SETMASK, &all, &before);
    bool names_pc = (number == SIGFPE || number == SIGILL) &&
                    (uint64_t)info->si_addr == register_from_context(context, REGISTER_PC);
    evict(context);
    if (names_pc)
        info->si_addr = (void *)register_from_context(context, REGISTER_PC);
    if (holds_cancellation)
        before.__val[0] &= ~CANCELLATION_BIT;
    signal_set_raw_mask(SIG_SETMASK, &before, NULL);
    errno = saved_errno;
}

static void relay(int number, siginfo_t *info, void *context)
{
    /* Signals that arrive together stack their frames, and the last one runs first. */
    ucontext_t *outermost = copy_lock_is_mine() ? context : NULL;
    while (outermost && outermost->uc_mcontext.gregs[REG_RIP] == (greg_t)relay)
        outermost = (ucontext_t *)outermost->uc_mcontext.gregs[REG_RDX];
    if (outermost && copy_holds(outermost))
        put_back(number, info, outermost);
    ((full_handler)(any_function)handlers[number])(number, info, context); /* a tail call */
}

#define RELAY ((sighandler_t)(any_function)relay)

/* What to give the kernel for this handler. A child of vfork must leave our table alone. */
static sighandler_t guard(int number, sighandler_t handler)
{
    if (handler == SIG_DFL || handler == SIG_IGN || handler == SIG_ERR || handler == RELAY ||
        (host_is_present() && !in_hosted_process()))
        return handler;
    handlers[number] = handler;
    return RELAY;
}

EXPORTED int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    if (number == OUR_SIGNAL)
        return signal_set_action(action, old);
    if (number <= 0 || number >= _NSIG)
        return NEXT(sigaction)(number, action, old);
    sighandler_t before = handlers[number];
    struct sigaction guarded;
    if (action) {
        guarded = *action;
        guarded.sa_handler = guard(number, action->sa_handler);
    }
    int result = stack_sigaction(number, action ? &guarded : NULL, old);
    if (result == 0 && old && old->sa_handler == RELAY)
        old->sa_handler = before;
    return result;
}

static sighandler_t set_handler(setter set, int number, sighandler_t handler)
{
    if (number == OUR_SIGNAL)
        return signal_set_handler(handler);
    if (number <= 0 || number >= _NSIG)
        return set(number, handler);
    sighandler_t before = handlers[number], old = set(number, guard(number, handler));
    return old == RELAY ? before : old;
}

EXPORTED sighandler_t signal(int number, sighandler_t handler)
{
    return set_handler(NEXT(signal), number, handler);
}

EXPORTED sighandler_t sysv_signal(int number, sighandler_t handler)
{
    return set_handler(NEXT(sysv_signal), number, handler);
}

/* What signal() is in strict ISO C. */
EXPORTED sighandler_t __sysv_signal(int number,
                                    sighandler_t handler) // NOLINT(bugprone-reserved-identifier)
{
    return set_handler(NEXT(sysv_signal), number, handler);
}

void handlers_prepare(void (*evict_thread)(ucontext_t *context))
{
    evict = evict_thread;
}

static bool only_relays_are_installed(void)
{
    for (int number = 1; number < _NSIG; number++) {
        struct {
            sighandler_t handler;
            uint64_t flags, restorer, mask;
        } action = {0};
        if (number != OUR_SIGNAL && number != CANCELLATION_SIGNAL && number != SET_IDS_SIGNAL)
            raw_syscall(SYS_rt_sigaction, number, NULL, &action, sizeof action.mask);
        if (action.handler != SIG_DFL && action.handler != SIG_IGN && action.handler != RELAY)
            return false;
    }
    return true;
}

bool handlers_are_guarded(void)
{
    static int64_t trusted_until_ns;
    if (time_on(CLOCK_MONOTONIC) < trusted_until_ns)
        return true;
    if (!only_relays_are_installed())
        return false;
    trusted_until_ns = time_on(CLOCK_MONOTONIC) + TRUST_NS;
    return true;
}
