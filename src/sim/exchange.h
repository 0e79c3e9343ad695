/* What the two halves of the replay ask of each other: replay.c runs the tasks, and exchange.c
 * those among them that communicate. */
#ifndef FIRN_SIM_EXCHANGE_H
#define FIRN_SIM_EXCHANGE_H

#include "sim/replay.h"

/* The task finishes after its duration. */
void replay_start_timer(struct replay *replay, struct rank *rank, uint32_t task);
void replay_finish_task(struct replay *replay, struct rank *rank, uint32_t task);
void replay_check_end(struct replay *replay, struct rank *rank);
/* How long the rank has computed since `time_ps`. */
int64_t replay_computing_since(const struct replay *replay, const struct rank *rank,
                               int64_t time_ps);

void exchange_start_plain(struct replay *replay, struct rank *rank, uint32_t task);
void exchange_start_collective(struct replay *replay, struct rank *rank, uint32_t task);
void activity_free_chunks(struct activity *activity);
void exchange_take_notice(struct replay *replay, const struct notice *notice);

/* Extends the critical path. Of two causes at the same time, it follows the one with more
 * computing. */
static inline void path_join_at(struct path_mark *path, int64_t at_ps, int64_t computing_ps)
{
    if (at_ps > path->at_ps || computing_ps > path->computing_ps)
        *path = (struct path_mark){at_ps, computing_ps};
}

/* A receive that waits for its transfer, or the reverse. */
struct mail {
    struct envelope key;
    struct exchange *receive;
    int64_t bytes, settled_ps;
};

/* Counts the plain sends or receives with one sender, receiver and tag, to match them in order. */
struct channel {
    struct envelope key; /* here `channel` is 1 for sends and 0 for receives */
    uint64_t used;
};

#endif
