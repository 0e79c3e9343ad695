#include "process/signals.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "process/procfs.h"

#define STRAGGLING_NS (2 * NS_PER_S)
#define IN_TURN_NS (50 * NS_PER_MS) /* a scheduler signals a job's processes one by one */
enum {
    WITNESS_TIMEOUT_MS = 2000
};

static sigset_t inherited_mask;
static struct sigaction inherited_sigchld;

static sigset_t set_of(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    return set;
}

static sigset_t blocked_set(void)
{
    static const int left_alone[] = {SIGTSTP, SIGTTIN, SIGTTOU};
    sigset_t set;
    sigfillset(&set);
    for (size_t i = 0; i < COUNT_OF(left_alone); i++)
        sigdelset(&set, left_alone[i]);
    return set;
}

void signals_take_over(void)
{
    sigset_t set = blocked_set();
    sigprocmask(SIG_BLOCK, &set, &inherited_mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inherited_sigchld);
}

void signals_restore(void)
{
    sigaction(SIGCHLD, &inherited_sigchld, NULL);
    sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
}

static void exec_insider(const void *program)
{
    execl(program, "signal-witness", (char *)NULL);
}

static void exec_outsider(const void *program)
{
    setpgid(0, 0);
    exec_insider(program);
}

void witnesses_start(struct witnesses *witnesses, const char *program)
{
    struct error ignored;
    helper_start(&witnesses->insider, exec_insider, program, &ignored);
    helper_start(&witnesses->outsider, exec_outsider, program, &ignored);
}

void witnesses_stop(struct witnesses *witnesses)
{
    helper_stop(&witnesses->insider);
    helper_stop(&witnesses->outsider);
}

static bool witness_had(struct helper *witness, int number, bool otherwise)
{
    bool had_it;
    if (helper_send(witness, &number, sizeof number) &&
        helper_receive(witness, &had_it, sizeof had_it, WITNESS_TIMEOUT_MS))
        return had_it;
    helper_stop(witness);
    return otherwise;
}

static void drop_pending(int number)
{
    sigset_t set = set_of(number);
    sigtimedwait(&set, NULL, &(struct timespec){0});
}

static bool is_pending_in(pid_t pid, int number)
{
    struct proc_text status;
    proc_read(path_of("/proc/%d/status", pid), &status);
    return proc_has_signal(&status, "\nShdPnd:", number, false);
}

/* The agent blocks all signals, so it need not answer: it may be stuck in a file system. */
static bool agent_had(const struct helper *agent, int number)
{
    int64_t deadline_ns = now_ns() + IN_TURN_NS;
    for (; agent->pid && !is_pending_in(agent->pid, number); poll(NULL, 0, 2))
        if (!ms_until(deadline_ns))
            return false;
    return helper_send(agent, &(struct signal_notice){number}, sizeof(struct signal_notice));
}

enum audience {
    TO_FIRN,
    TO_GROUP,
    TO_JOB,
};

static enum audience audience_of(const siginfo_t *info, pid_t child, struct witnesses *witnesses)
{
    int number = info->si_signo;
    bool from_terminal = info->si_code == SI_KERNEL;
    if (witnesses->rank && !rank_knows_daemons(witnesses->rank))
        return agent_had(witnesses->agent, number) || from_terminal ? TO_GROUP : TO_FIRN;
    if (witnesses->rank) {
        bool to_group = from_terminal || rank_is_signalled_whole_by(witnesses->rank, info->si_pid);
        return agent_had(witnesses->agent, number) ? TO_JOB : to_group ? TO_GROUP : TO_FIRN;
    }
    if (!witness_had(&witnesses->insider, number, from_terminal))
        return TO_FIRN;
    return getpgid(child) != getpgrp() && witness_had(&witnesses->outsider, number, false)
               ? TO_JOB
               : TO_GROUP;
}

void signals_relay(const siginfo_t *info, pid_t child, struct witnesses *witnesses)
{
    int number = info->si_signo;
    if (info->si_code == SI_USER && info->si_pid == getpid()) /* our own SIGPIPE or SIGXFSZ */
        return;
    bool from_child = info->si_code <= 0 && info->si_pid == child;
    enum audience audience = audience_of(info, child, witnesses);
    if (audience != TO_FIRN)
        drop_pending(number); /* one that came meanwhile has merged with the first at the witness */
    if (from_child) {
        /* What the application tells its parent is for the process that started us. */
        if (audience == TO_FIRN && getppid() > 0)
            kill(getppid(), number);
    } else if (audience == TO_FIRN || (audience == TO_GROUP && getpgid(child) != getpgrp())) {
        kill(child, number);
    }
}

void signals_drop_noticed(struct signal_notice notice)
{
    if (notice.number > 0 && notice.number < NSIG)
        drop_pending(notice.number);
}

static int await(const sigset_t *set, int64_t deadline_ns, siginfo_t *info)
{
    int64_t left_ns = deadline_ns - now_ns();
    left_ns = left_ns > 0 ? left_ns : 0;
    int number =
        sigtimedwait(set, info, &(struct timespec){left_ns / NS_PER_S, left_ns % NS_PER_S});
    return number > 0 ? number : 0;
}

int signals_await(int64_t deadline_ns, siginfo_t *info)
{
    sigset_t set = blocked_set();
    return await(&set, deadline_ns, info);
}

void signals_await_child(int64_t deadline_ns)
{
    sigset_t set = set_of(SIGCHLD);
    await(&set, deadline_ns, NULL);
}

int signals_relay_until_exit(pid_t child, struct witnesses *witnesses, struct rusage *usage)
{
    sigset_t set = blocked_set();
    int status = 0;
    while (wait4(child, &status, WNOHANG, usage) == 0) {
        siginfo_t info;
        if (sigwaitinfo(&set, &info) > 0 && info.si_signo != SIGCHLD)
            signals_relay(&info, child, witnesses);
    }
    return status;
}

int signals_wait_interruptibly(pid_t pid)
{
    sigset_t set = blocked_set();
    int status = -1;
    for (int64_t start_ns = now_ns(); waitpid(pid, &status, WNOHANG) == 0;) {
        int number = sigwaitinfo(&set, NULL);
        bool asks_to_end = number == SIGINT || number == SIGQUIT || number == SIGTERM;
        if (asks_to_end && now_ns() - start_ns > STRAGGLING_NS) {
            kill(pid, SIGKILL);
            break;
        }
    }
    return status;
}

void signals_die_by(int number)
{
    prctl(PR_SET_DUMPABLE, 0);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    signal(number, SIG_DFL);
    raise(number);
    sigset_t set = set_of(number);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    _exit(128 + number); /* process 1 of a container cannot be killed from within */
}
