/* Splits each thread's wall time into running, waiting for a CPU and being blocked, without
 * stopping it. The scheduler's accounts give the three sums; /proc tells in which call a blocked
 * thread stands, and its stack can be read while it does. */
#ifndef FIRN_PTRACE_OBSERVER_H
#define FIRN_PTRACE_OBSERVER_H

#include "ptrace/tasks.h"

/* It is posted at the end of its round, when it is known whether any thread ran. */
struct blocked_time {
    struct note note;
    int64_t since_ns, stalled_before_ns;
};

struct observer {
    struct mailbox *mailbox;
    struct tasks *tasks;
    struct paths paths;
    bool reads_calls; /* and stacks; else it may only read the accounts */

    int64_t now_ns, elapsed_ns, period_ns; /* of the round in hand */
    bool saw_runner;
    int64_t calm_rounds; /* in which no thread has blocked anew, faulted, read or written */
    int64_t stalled_ns;  /* all the time so far in which no thread ran */
    ARRAY(struct blocked_time) blocked;
};

void observer_init(struct observer *observer, struct mailbox *mailbox, struct tasks *tasks,
                   bool reads_calls);
void observer_free(struct observer *observer);

/* A thread that is found blocked anew counts as so for `period_ns`. */
void observer_begin_round(struct observer *observer, int64_t period_ns);
/* `has_run` tells that the thread may have run, and that its stat has just been read. */
void observer_look(struct observer *observer, struct thread *thread, const struct schedstat *now,
                   bool has_run);
/* Whether the end of this round reads files' positions, which may take milliseconds. */
bool observer_will_read_files(const struct observer *observer);
void observer_end_round(struct observer *observer);
/* Leaves out all that the thread has done so far. */
void observer_pass_over(struct observer *observer, struct thread *thread);
/* Posts what is left of a thread that has ended, or is no longer followed. Call it in a round. */
void observer_take_leave(struct observer *observer, struct thread *thread, bool is_end_of_run);

/* Whether it has lately spent notable time in the kernel, on files, page faults or locks. */
bool observer_wants_stop(const struct observer *observer, const struct thread *thread);
/* Of a thread that stands: a note with its stack if it comes from a system call or a page fault,
 * and else one of kind NOTE_SAMPLE. Give it its weight, and post it. */
struct note observer_see_stop(struct observer *observer, struct thread *thread,
                              const struct python_stack *python);

#endif
