/* firn takes no signal by surprise: it blocks them, and passes on to the application those that
 * were meant for it and did not reach it. */
#ifndef FIRN_PROCESS_SIGNALS_H
#define FIRN_PROCESS_SIGNALS_H

#include <signal.h>
#include <sys/resource.h>

#include "process/helper.h"
#include "process/rank.h"

/* Blocks all but the job-control stops, and makes children waitable. */
void signals_take_over(void);
/* In a child: puts back what firn was started with. */
void signals_restore(void);

/* Two processes that only note which signals they get: `insider` in our process group, `outsider`
 * in another. A signal that both get went to the whole job; one that only `insider` gets went to
 * our process group. A rank has only its agent. That is the outsider if the launcher is known to
 * signal the group, and else the insider. */
struct witnesses {
    struct helper insider, outsider;
    const struct rank_identity *rank; /* NULL unless this is one */
    const struct helper *agent;
};

void witnesses_start(struct witnesses *witnesses, const char *program);
void witnesses_stop(struct witnesses *witnesses);
/* The next signal for firn, or 0 at the deadline. */
int signals_await(int64_t deadline_ns, siginfo_t *info);
/* Like signals_await, for SIGCHLD alone. */
void signals_await_child(int64_t deadline_ns);
/* Passes a signal on, unless it has reached the child too, which takes up to 50 ms to find out. */
void signals_relay(const siginfo_t *info, pid_t child, struct witnesses *witnesses);
/* What an agent is sent once firn has seen a signal pending there, and what it then calls. */
struct signal_notice {
    int number;
};
void signals_drop_noticed(struct signal_notice notice);
/* Waits for the child to end, and returns its wait status. The witnesses need not be running. */
int signals_relay_until_exit(pid_t child, struct witnesses *witnesses, struct rusage *usage);
/* Waits for a process of our own, and returns its wait status. A request to terminate kills it,
 * unless it comes so early that it was still meant for the application. */
int signals_wait_interruptibly(pid_t pid);

/* Ends this process by the signal, without a core file. */
_Noreturn void signals_die_by(int number);

#endif
