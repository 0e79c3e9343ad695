/* What is remembered of threads between two events: where each last blocked, and which of them
 * holds a lock for which another waits. */
#ifndef FIRN_AGENT_WAITERS_H
#define FIRN_AGENT_WAITERS_H

#include "agent/event.h"
#include "agent/tally.h"

struct waiter {
    int32_t key;                    /* the thread's ID */
    ARRAY(struct code_point) stack; /* from the innermost outwards; empty if it is unknown */
    bool is_cut, is_gone;
    int32_t holding_state;
    int64_t holds_until_ns;
};

struct waiters {
    struct map by_tid;
    size_t kept; /* by the last pruning */
};

void waiters_init(struct waiters *waiters);
void waiters_free(struct waiters *waiters);
/* Forgets threads that have ended. */
void waiters_prune(struct waiters *waiters);

void waiters_note_stack(struct waiters *waiters, int32_t tid, const struct code_point *points,
                        size_t depth, bool is_cut);
/* NULL for a thread that has never blocked. */
const struct waiter *waiters_find(const struct waiters *waiters, int32_t tid);

void waiters_note_holder(struct waiters *waiters, struct lock_holder holder, int64_t time_ns);
/* The state for a sample of CPU time: the holder's for the first one after the note, and else 0. */
int32_t waiters_take_holding(struct waiters *waiters, int32_t tid, int64_t time_ns);

#endif
