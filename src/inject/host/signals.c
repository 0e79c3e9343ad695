/* Shares our signal with the application. Our handler stays installed and the signal stays
 * unblocked; the application reads back what it set, and gets the signals that are not ours. */
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "inject/host/host.h"

static void *next_sigaction, *next_pthread_sigmask;
static struct sigaction application_action;
static PER_THREAD bool application_blocks;

static bool is_handler(const struct sigaction *action)
{
    return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

/* This thread should not have received the signal. It blocks it in earnest, gives up being
 * measured, and sends the signal again, to wait or to reach another thread. */
static void hand_back(const siginfo_t *info, ucontext_t *context)
{
    if (host_enter()) {
        guest.end_thread();
        host_leave();
    }
    sigaddset(&context->uc_sigmask, OUR_SIGNAL);
    if (info->si_code == SI_TKILL)
        raise(OUR_SIGNAL);
    else
        kill(getpid(), OUR_SIGNAL);
}

static void deliver(siginfo_t *info, void *context)
{
    struct sigaction action = application_action;
    if (!is_handler(&action))
        return;
    if ((unsigned)action.sa_flags & SA_RESETHAND)
        application_action.sa_handler = SIG_DFL;
    if (action.sa_flags & SA_SIGINFO)
        action.sa_sigaction(OUR_SIGNAL, info, context);
    else
        action.sa_handler(OUR_SIGNAL);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    (void)number;
    int saved_errno = errno;
    bool ours = info && info->si_code == SI_TIMER && !is_handler(&application_action);
    if (host_enter()) {
        ours = guest.takes_signal(info, context);
        host_leave();
    }
    if (!ours && application_blocks && info)
        hand_back(info, context);
    else if (!ours)
        deliver(info, context);
    errno = saved_errno;
}

static int install_for(const struct sigaction *application)
{
    struct sigaction ours = {.sa_sigaction = on_signal};
    if (is_handler(application)) {
        ours.sa_mask = application->sa_mask;
        ours.sa_flags = application->sa_flags & SA_RESTART;
    } else {
        /* No other handler may jump out of ours, and leave a slot claimed. Nor may glibc's own for
         * cancellation, which sigfillset leaves out. */
        memset(&ours.sa_mask, 0xff, sizeof ours.sa_mask);
        ours.sa_flags = SA_RESTART;
    }
    ours.sa_flags |= SA_SIGINFO | SA_ONSTACK;
    return NEXT(sigaction)(OUR_SIGNAL, &ours, NULL);
}

bool signal_take_over(void)
{
    return NEXT(sigaction)(OUR_SIGNAL, NULL, &application_action) == 0 &&
           install_for(&application_action) == 0;
}

void signal_give_back(void)
{
    NEXT(sigaction)(OUR_SIGNAL, &application_action, NULL);
}

void signal_open_thread(bool blocked_by_creator)
{
    sigset_t ours, before;
    sigemptyset(&ours);
    sigaddset(&ours, OUR_SIGNAL);
    NEXT(pthread_sigmask)(SIG_BLOCK, NULL, &before);
    application_blocks = blocked_by_creator || sigismember(&before, OUR_SIGNAL);
    NEXT(pthread_sigmask)(SIG_UNBLOCK, &ours, NULL);
}

bool signal_handled_by_application(void)
{
    return is_handler(&application_action);
}

bool signal_blocked_by_application(void)
{
    return application_blocks;
}

int signal_set_action(const struct sigaction *action, struct sigaction *old)
{
    if (!in_hosted_process())
        return NEXT(sigaction)(OUR_SIGNAL, action, old);
    struct sigaction before = application_action;
    if (action) {
        application_action = *action;
        install_for(&application_action);
    }
    if (old)
        *old = before;
    return 0;
}

sighandler_t signal_set_handler(sighandler_t handler)
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART}, old;
    return signal_set_action(&action, &old) < 0 ? SIG_ERR : old.sa_handler;
}

void signal_set_raw_mask(int how, const sigset_t *set, sigset_t *old)
{
    raw_syscall(SYS_rt_sigprocmask, how, set, old, _NSIG / 8);
}

EXPORTED int pthread_sigmask(int how, const sigset_t *set, sigset_t *old)
{
    if (!in_hosted_process())
        return NEXT(pthread_sigmask)(how, set, old);
    bool blocked_before = application_blocks;
    sigset_t without_ours;
    if (set) {
        bool named = sigismember(set, OUR_SIGNAL);
        if (how == SIG_SETMASK || named)
            application_blocks = named && how != SIG_UNBLOCK;
        without_ours = *set;
        if (how != SIG_UNBLOCK)
            sigdelset(&without_ours, OUR_SIGNAL);
    }
    int failure = NEXT(pthread_sigmask)(how, set ? &without_ours : NULL, old);
    if (failure)
        application_blocks = blocked_before;
    else if (old && blocked_before)
        sigaddset(old, OUR_SIGNAL);
    return failure;
}

EXPORTED int sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
    int failure = pthread_sigmask(how, set, old);
    if (failure)
        errno = failure;
    return failure ? -1 : 0;
}
