/* One thread of the application: what is remembered of it, and how it is read without a stop. */
#ifndef FIRN_PTRACE_THREAD_H
#define FIRN_PTRACE_THREAD_H

#include "process/procfs.h"
#include "ptrace/stop.h"
#include "ptrace/traffic.h"
#include "python/remote.h"

/* The scheduler's accounts. For a thread that is on a CPU, they lag by up to a tick. */
struct schedstat {
    int64_t cpu_ns, waiting_ns, timeslices;
};

/* What the observer remembers of a thread. */
struct observed {
    struct schedstat accounts; /* at the last look, as are the next */
    int64_t looked_ns, faults, system_ticks;
    struct io_counts io;
    bool has_faulted;      /* between the last two looks */
    double kernel_ns;      /* its recent system time, which fades */
    int64_t worked_ns;     /* when it last faulted, read, wrote or waited for another thread */
    int64_t held_ns;       /* when it last held a lock for which another thread waited */
    int64_t owed_ns;       /* blocked time that is not posted yet */
    int64_t lag_ns;        /* the part of that which has come about while it only ran */
    int64_t head_start_ns; /* of a new wait, in the rounds that an idle thread was not looked at */

    struct call interrupted;   /* by a stop; the kernel may go on with it under another number */
    uint64_t told_sp, told_pc; /* of the stack that the agent remembers */

    int64_t blocked_since_ns; /* 0 once this wait, its last, is over: */
    struct call call;
    struct state wait;
    bool is_told;                  /* the agent has its stack */
    bool was_short;                /* only one look has met it */
    int64_t posted_ns, stalled_ns; /* when its time was last posted, and the observer's sum then */
};

struct thread {
    pid_t key, pid;
    int stat_fd, schedstat_fd, io_fd, sched_fd; /* the last two are opened on first use */
    /* As its stat was last read. */
    char letter; /* of its state */
    int cpu;     /* on which it last ran */
    int64_t faults, system_ticks, virtual_bytes;
    int64_t image; /* identifies the exec */
    struct stop stop;
    struct observed observed;
    bool runs_python;         /* or has done so */
    pid_t inner_tid;          /* in its own PID namespace; 0 until it is needed */
    block_list python_blocks; /* that its frames lay in last time */

    /* The rest is the sampler's. */
    struct schedstat seen;
    bool is_due, was_idle;                      /* in this round; see rota.c */
    int64_t stride;                             /* for how many rounds this look stands */
    int64_t noted_cpu_ns;                       /* by the rota */
    bool was_passed_over;                       /* it was running, and was not stopped */
    int64_t untouchable_rounds;                 /* since its last sample */
    int64_t suspicious_samples, pinned_samples; /* both count down; see affinity.c */
    bool is_left_in_place;
    int64_t contended_rounds; /* counts down from the last time that it waited for a CPU */
    int64_t sampled_in_round, idle_rounds, restarts, resting_until_round;
    int64_t sampled_cpu_ns; /* for how much of its CPU time samples stand; 0 before the first */
    int64_t passed_over_ns; /* of unfair moments, for which its next sample stands too */
    int64_t floats_due_ns;  /* when its floating-point state is next read, beside perf events */
    struct visit {
        int64_t start_ns, period_ns;
        bool is_late, is_from_afar;
        bool is_for_floats; /* and for nothing else */
    } visit;                /* the round in which it was stopped */
};

struct thread thread_open(pid_t pid, pid_t tid);
void thread_close(struct thread *thread);

/* Sets the note's pc, and gives it a payload with the registers and the top of the stack, and
 * with the Python frames unless those are NULL. False if none is free. */
bool thread_copy_stack(const struct thread *thread, const struct python_stack *python,
                       const uint64_t registers[REGISTER_COUNT], struct mailbox *mailbox,
                       struct note *note);
/* Reads the thread's stat, and keeps a few of its fields. False once the thread is gone. */
bool thread_read_stat(struct thread *thread, struct proc_stat *stat);
/* The same, for a caller that needs only those fields. */
void thread_refresh(struct thread *thread);
bool thread_read_io(struct thread *thread, struct io_counts *counts);
bool schedstat_read(int fd, struct schedstat *schedstat);

/* Whether a runnable thread is known to have been waiting for a CPU at `time_ns`. The caller must
 * have held its own CPU since then. It costs less than a stop. Some kernels never tell.
 * `own_sched_fd` is the caller's /proc/self/sched. */
bool thread_was_waiting(struct thread *thread, int own_sched_fd, int64_t time_ns);

#endif
