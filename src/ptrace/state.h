/* What the sampler's parts share: sampler.c plans the rounds, visit.c looks at one thread and has
 * it stopped, and sample.c reads it while it stands. */
#ifndef FIRN_PTRACE_STATE_H
#define FIRN_PTRACE_STATE_H

#include "ptrace/affinity.h"
#include "ptrace/budget.h"
#include "ptrace/observer.h"
#include "ptrace/rota.h"
#include "ptrace/schedule.h"
#include "ptrace/tasks.h"
#include "ptrace/wakeup.h"

/* From the preemption of a thread to our first instruction on its CPU. */
#define LEAST_SWITCH_NS 30000

struct sampler {
    pid_t child;
    struct mailbox *mailbox; /* which sets the pace: the timer's, or else that of the states */
    bool is_timer, may_read, may_stop, is_rank;
    struct tasks tasks;
    struct rota rota;
    struct observer observer;
    pid_list attached;
    struct schedule schedule;
    struct wakeups wakeups;
    int64_t round, due_ns, period_ns;
    int64_t calm_stretch; /* a factor of period_ns */
    int64_t ran_in_round; /* the last in which a thread ran */
    int64_t covered_ns;   /* the end of the time for which the rounds so far stand */
    pid_t last_stopped;
    int64_t company_until_round, floats_due_ns;
    struct budget budget;
    struct affinity affinity;
    bool is_watching; /* it takes no samples now */
};

#endif
