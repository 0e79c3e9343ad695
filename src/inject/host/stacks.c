/* Our handler runs on a stack of its own, as the thread's may be a coroutine's or nearly full. The
 * kernel knows one alternate stack for each thread, so ours stands in for the application's as long
 * as only a handler for the end of the job would run there. Otherwise we leave the thread. */
#include <errno.h>
#include <sys/mman.h>

#include "inject/host/host.h"

/* An odd size, by which a signal's context shows whether the stack is one of ours. */
#define STACK_BYTES ((size_t)256 * 1024 - 64)
#define GUARD_BYTES ((size_t)64 * 1024) /* a whole page of any size */
#define SMALLEST_STACK_BYTES 2048
#define AUTOMATIC_DISARM (1U << 31) /* SS_AUTODISARM */

static void *next_sigaltstack, *next_sigaction;
static _Atomic bool application_has_one, application_needs_its_own;
/* Until the application has an alternate stack, its handlers with SA_ONSTACK run on the usual one.
 * The flag is withheld, or they would run on ours. A bit for each signal, from 0. */
static _Atomic uint64_t withheld;
static PER_THREAD struct {
    char *mapping;
    bool is_installed;
    stack_t applications;
} self;

static bool must_give_way(void)
{
    unsigned flags = (unsigned)self.applications.ss_flags;
    return !(flags & SS_DISABLE) && (application_needs_its_own || flags & AUTOMATIC_DISARM ||
                                     self.applications.ss_size > STACK_BYTES);
}

static void leave_thread(void)
{
    self.is_installed = false;
    if (host_enter()) {
        guest.end_thread();
        report_obstacle(OBSTACLE_ALTERNATE_STACK);
        host_leave();
    }
}

static void give_way(void)
{
    if (!self.is_installed || !must_give_way() || !in_hosted_process())
        return;
    leave_thread();
    self.is_installed = NEXT(sigaltstack)(&self.applications, NULL) < 0;
}

bool stack_open(void)
{
    if (self.is_installed) /* inherited through a fork */
        return true;
    if (NEXT(sigaltstack)(NULL, &self.applications) < 0 || must_give_way()) {
        report_obstacle(OBSTACLE_ALTERNATE_STACK);
        return false;
    }
    char *mapping = self.mapping ? self.mapping
                                 : map_raw(NULL, GUARD_BYTES + STACK_BYTES, PROT_NONE,
                                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1);
    if (mapping == MAP_FAILED)
        return false;
    self.mapping = mapping;
    stack_t ours = {.ss_sp = mapping + GUARD_BYTES, .ss_size = STACK_BYTES};
    self.is_installed =
        raw_syscall(SYS_mprotect, ours.ss_sp, STACK_BYTES, PROT_READ | PROT_WRITE) == 0 &&
        NEXT(sigaltstack)(&ours, NULL) == 0;
    return self.is_installed;
}

void stack_close(void)
{
    if (self.is_installed && NEXT(sigaltstack)(&self.applications, NULL) < 0)
        return; /* a handler that runs on our stack is ending the thread */
    if (self.mapping)
        unmap_raw(self.mapping, GUARD_BYTES + STACK_BYTES);
    self.mapping = NULL;
    self.is_installed = false;
}

bool stack_check(ucontext_t *context)
{
    if (!self.is_installed || (context->uc_stack.ss_size == STACK_BYTES && !must_give_way()))
        return self.is_installed;
    if (context->uc_stack.ss_size == STACK_BYTES) /* else a raw system call has replaced it */
        context->uc_stack = self.applications;    /* the return from the handler installs it */
    leave_thread();
    return false;
}

static bool wants_alternate_stack(const struct sigaction *action)
{
    return action && action->sa_flags & SA_ONSTACK && action->sa_handler != SIG_DFL &&
           action->sa_handler != SIG_IGN;
}

static void note_handler(int number)
{
    const uint64_t ends_job = 1 << SIGSEGV | 1 << SIGBUS | 1 << SIGILL | 1 << SIGFPE |
                              1 << SIGABRT | 1 << SIGHUP | 1 << SIGINT | 1 << SIGQUIT |
                              1 << SIGTERM;
    if (number >= 32 || !(ends_job >> number & 1))
        application_needs_its_own = true;
}

static void note_own_stack(void)
{
    application_has_one = true;
    uint64_t signals = atomic_exchange(&withheld, 0);
    for (int number = 1; signals; number++, signals >>= 1) {
        struct sigaction action;
        if (signals & 1 && NEXT(sigaction)(number, NULL, &action) == 0) {
            action.sa_flags |= SA_ONSTACK;
            NEXT(sigaction)(number, &action, NULL);
            note_handler(number);
        }
    }
}

int stack_sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    uint64_t bit = UINT64_C(1) << ((unsigned)(number - 1) % 64), was_withheld = withheld & bit;
    bool is_ours_to_change = action && in_hosted_process();
    bool wants = wants_alternate_stack(action),
         withholds = wants && is_ours_to_change && !application_has_one;
    struct sigaction plain;
    if (withholds) {
        plain = *action;
        plain.sa_flags &= ~SA_ONSTACK;
    } else if (wants) {
        note_handler(number);
        give_way();
    }
    if (NEXT(sigaction)(number, withholds ? &plain : action, old) < 0)
        return -1;
    if (withholds)
        withheld |= bit;
    else if (is_ours_to_change)
        withheld &= ~bit;
    if (old && was_withheld)
        old->sa_flags |= SA_ONSTACK;
    return 0;
}

EXPORTED int sigaltstack(const stack_t *stack, stack_t *old)
{
    if (stack && !(stack->ss_flags & SS_DISABLE))
        note_own_stack();
    if (!self.is_installed)
        return NEXT(sigaltstack)(stack, old);
    stack_t before = self.applications;
    uintptr_t depth = (uintptr_t)&before - (uintptr_t)self.mapping;
    if (depth < GUARD_BYTES + STACK_BYTES && !(before.ss_flags & SS_DISABLE))
        before.ss_flags = SS_ONSTACK;
    bool disables = stack && stack->ss_flags & SS_DISABLE;
    if (stack &&
        (before.ss_flags == SS_ONSTACK || (!disables && stack->ss_size < SMALLEST_STACK_BYTES))) {
        errno = before.ss_flags == SS_ONSTACK ? EPERM : ENOMEM;
        return -1;
    }
    if (stack && !in_hosted_process()) { /* we have withdrawn, or this is a child of vfork */
        if (NEXT(sigaltstack)(stack, NULL) < 0)
            return -1;
        self.is_installed = host_is_present();
    } else if (stack) {
        self.applications = disables ? (stack_t){.ss_flags = SS_DISABLE} : *stack;
        give_way();
    }
    if (old)
        *old = before;
    return 0;
}
