#include "ptrace/stop.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "process/procfs.h"

#define OPTIONS (PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT)
#define SYSTEM_CALL_STOP (SIGTRAP | 0x80)

static sigjmp_buf on_news;

static long order(enum __ptrace_request request, pid_t tid, long data)
{
    return ptrace(request, tid, NULL, data);
}

static void jump_on_news(int number)
{
    (void)number;
    siglongjmp(on_news, 1);
}

/* Attaching waits for an exec to finish, and an exec waits until we have reaped the threads that
 * it kills. The SIGCHLD of such a thread breaks that circle. */
static void seize_until_news(pid_t tid)
{
    sigset_t news;
    sigemptyset(&news);
    sigaddset(&news, SIGCHLD);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = jump_on_news}, NULL);
    if (sigsetjmp(on_news, 0) == 0) {
        sigprocmask(SIG_UNBLOCK, &news, NULL);
        order(PTRACE_SEIZE, tid, OPTIONS);
        sigprocmask(SIG_BLOCK, &news, NULL);
    }
}

bool stop_request(struct stop *stop, bool has_attached_sibling)
{
    if (has_attached_sibling)
        seize_until_news(stop->tid);
    else if (order(PTRACE_SEIZE, stop->tid, OPTIONS) < 0)
        return false;
    /* This fails unless we are attached. */
    stop->phase = order(PTRACE_INTERRUPT, stop->tid, 0) == 0 ? STOP_REQUESTED : STOP_NONE;
    return stop->phase == STOP_REQUESTED;
}

/* If detaching fails, the thread has been killed, and its exit is still to be reported to us. */
static void detach(struct stop *stop, int signal)
{
    stop->phase = order(PTRACE_DETACH, stop->tid, signal) == 0 ? STOP_NONE : STOP_REQUESTED;
}

static void go_on_transferring(struct stop *stop, int signal)
{
    order(PTRACE_SYSCALL, stop->tid, signal);
    stop->phase = STOP_TRANSFERRING;
}

static bool has_handler(pid_t tid, int signal)
{
    struct proc_text status;
    proc_read(path_of("/proc/%d/status", tid), &status);
    return proc_has_signal(&status, "\nSigCgt:", signal, true);
}

/* The timer of --count-flops. The kernel sends its signal as a system call returns, so by itself it
 * interrupts none. */
static bool is_our_timer(const siginfo_t *info)
{
    return info->si_signo == SIGURG && info->si_code == SI_TIMER;
}

static bool stands_at_our_timer(const struct stop *stop, int signal)
{
    siginfo_t info;
    return signal == SIGURG && ptrace(PTRACE_GETSIGINFO, stop->tid, NULL, &info) == 0 &&
           is_our_timer(&info);
}

static bool only_our_timer_is_due(const struct stop *stop)
{
    siginfo_t due[2];
    struct __ptrace_peeksiginfo_args own = {.nr = 2}, shared = {0, PTRACE_PEEKSIGINFO_SHARED, 1};
    long count = ptrace(PTRACE_PEEKSIGINFO, stop->tid, &own, due);
    bool is_ours = stop->signal ? count == 0 && stands_at_our_timer(stop, stop->signal)
                                : count == 1 && is_our_timer(due);
    return is_ours && ptrace(PTRACE_PEEKSIGINFO, stop->tid, &shared, due) == 0;
}

static void hold_back_our_timer(struct stop *stop, bool holds)
{
    uint64_t mask, bit = 1 << (SIGURG - 1);
    if (holds != stop->holds_back_timer &&
        ptrace(PTRACE_GETSIGMASK, stop->tid, sizeof mask, &mask) == 0)
        ptrace(PTRACE_SETSIGMASK, stop->tid, sizeof mask,
               &(uint64_t){holds ? mask | bit : mask & ~bit});
    stop->holds_back_timer = holds;
}

/* The kernel queues a signal again if it is blocked by the time that we pass it on. */
static bool transfer_survives(struct stop *stop, int signal)
{
    if (!stands_at_our_timer(stop, signal))
        return !signal || !has_handler(stop->tid, signal);
    hold_back_our_timer(stop, true);
    return true;
}

/* A signal with a handler, or a stop of the job, would have cut the bare call short too. */
static void follow_transfer(struct stop *stop, int event, int signal)
{
    bool is_our_request = event == PTRACE_EVENT_STOP && signal == SIGTRAP;
    int to_deliver = event || signal == SYSTEM_CALL_STOP ? 0 : signal;
    bool goes_on = signal == SYSTEM_CALL_STOP
                       ? transfer_step(&stop->transfer, stop->tid)
                       : (!event || is_our_request) && !stop->transfer.must_end &&
                             transfer_survives(stop, to_deliver);
    if (goes_on) {
        go_on_transferring(stop, to_deliver);
        return;
    }
    hold_back_our_timer(stop, false);
    transfer_end(&stop->transfer, stop->tid);
    detach(stop, to_deliver);
}

enum stop_news stop_poll(struct stop *stop, pid_t own_child)
{
    /* Left unconsumed, a signal that the thread stands at is delivered even if firn is killed. */
    siginfo_t info = {0};
    if (waitid(P_PID, (id_t)stop->tid, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) < 0) {
        stop->phase = STOP_NONE;
        return STOP_RENUMBERED;
    }
    if (!info.si_pid)
        return STOP_NO_NEWS;
    if (info.si_code != CLD_TRAPPED) {
        if (stop->tid != own_child) /* only now does its parent hear of its end */
            waitid(P_PID, (id_t)stop->tid, &info, WEXITED | WNOHANG | __WALL);
        stop->phase = STOP_NONE;
        return STOP_NO_NEWS;
    }
    int event = info.si_status >> 8, signal = info.si_status & 0xff;
    if (stop->phase == STOP_TRANSFERRING && event != PTRACE_EVENT_EXEC) {
        follow_transfer(stop, event, signal);
    } else if (event == PTRACE_EVENT_EXEC) {
        /* Consumed, or the kernel refuses every request for a thread that has a new ID. */
        waitid(P_PID, (id_t)stop->tid, &info, WSTOPPED | WNOHANG | __WALL);
        exec_again_if_privileged(stop->tid);
        detach(stop, 0);
    } else if (event == PTRACE_EVENT_EXIT || (event && signal != SIGTRAP) ||
               !registers_get(stop->tid, &stop->registers)) {
        detach(stop, event ? 0 : signal); /* it ends, or the whole job is being stopped */
    } else {
        stop->signal = event ? 0 : signal;
        stop->phase = STOP_STANDING;
        return STOP_REACHED;
    }
    return STOP_NO_NEWS;
}

void stop_release(struct stop *stop)
{
    if (syscall_was_interrupted(&stop->registers))
        syscall_resume(stop->tid, &stop->registers, only_our_timer_is_due(stop));
    if (transfer_is_cut(stop->tid, &stop->registers) && transfer_survives(stop, stop->signal)) {
        transfer_begin(&stop->transfer, stop->tid, &stop->registers);
        go_on_transferring(stop, stop->signal);
    } else {
        detach(stop, stop->signal);
    }
}

void stop_reconcile(struct stop *stop)
{
    struct proc_text status;
    if (stop->phase == STOP_TRANSFERRING ||
        proc_read(path_of("/proc/%d/status", stop->tid), &status) <= 0)
        return;
    stop->phase = proc_number(&status, "\nTracerPid:") == getpid() ? STOP_REQUESTED : STOP_NONE;
    if (stop->phase == STOP_REQUESTED)
        order(PTRACE_INTERRUPT, stop->tid, 0);
}

void stop_hurry(struct stop *stop)
{
    if (stop->phase != STOP_TRANSFERRING)
        return;
    stop->transfer.must_end = true;
    order(PTRACE_INTERRUPT, stop->tid, 0);
}
