/* Replays the ranks of one shard. They get notices from the network and answer with transfers, so
 * what a rank does cannot depend on which other ranks share its shard. */
#ifndef FIRN_SIM_REPLAY_H
#define FIRN_SIM_REPLAY_H

#include "run/pivot.h"
#include "sim/bins.h"
#include "sim/event_queue.h"
#include "sim/plan.h"
#include "sim/records/rows.h"
#include "sim/transfer.h"

#define NOT_YET (-1)

struct task_state {
    int64_t start_ps, end_ps; /* a send's end is its acknowledgment */
    int64_t wall_us;
    struct path_mark {
        int64_t at_ps, computing_ps;
    } path; /* the critical path to the task: when it ends, and how much of it is computing */
};

struct timer {
    struct sim_event due;
    struct rank *rank;
    uint32_t task; /* its index, or an ALARM_ value of replay.c */
};

/* A send until it is acknowledged, or a receive until it finishes. */
struct exchange {
    struct list link; /* in its rank's `exchanges` */
    struct rank *rank;
    struct activity *activity; /* NULL outside a collective, as is `operation` */
    struct operation *operation;
    struct envelope envelope;
    uint64_t id;
    int64_t bytes, start_ps, wall_us;
    uint32_t task;
    int32_t count; /* how many transfers it stands for */
    uint16_t chunk;
    uint8_t strand;
    bool is_send, is_awaited;
};

/* The rank at its other end. */
static inline int32_t exchange_peer(const struct exchange *exchange)
{
    return exchange->is_send ? exchange->envelope.to : exchange->envelope.from;
}

/* One chunk of a collective, on its way through the phases. */
struct chunk {
    int phase;
    int strand_count; /* 0 until it has entered that phase */
    struct part part;
    struct strand {
        int32_t next_step, awaited;
        bool is_done;
    } strands[MOST_STRANDS];
    int32_t open; /* exchanges that have not finished */
};

/* A collective in progress on one rank. */
struct activity {
    struct list link;
    struct rank *rank;
    struct operation *operation;
    uint32_t task;
    enum purpose purpose;
    int chunks_left;
    struct chunk *chunks, only_chunk;
    struct plan plan;
};

/* A stretch of computing without a pause. */
struct busy_period {
    int64_t start_ps;
    int64_t computing_ps; /* the rank's total before this period */
};

struct rank {
    struct sim_rank_row row; /* with its counts so far */
    struct workload workload;
    struct task_state *states;
    struct list exchanges, activities;
    struct exchange *at_hand; /* one waiting receive, kept out of the mailbox for speed */
    size_t early;             /* transfers in the mailbox that came before their receives */
    size_t tasks_left;
    int64_t acknowledged, work_ps;
    uint64_t next_id;
    int64_t settled_ps, end_ps;
    struct path_mark last_task;

    heap sharers; /* running device tasks, by the `progress_ps` at which each ends */
    int64_t progress_ps, progress_since_ps;
    struct timer share_alarm, end_alarm;

    uint32_t computing; /* how many running tasks do not communicate */
    int64_t computing_since_ps, computing_ps;
    ARRAY(struct busy_period) busy_periods;
    struct bins computing_bins;
};

static inline const struct task *rank_task(const struct rank *rank, uint32_t index)
{
    return &rank->workload.tasks.items[index];
}

struct ready_task {
    struct rank *rank;
    uint32_t task;
};

struct replay {
    const struct sim_settings *settings;
    struct registry *registry;
    struct planner *planner;
    struct rank *ranks;
    int32_t first_rank, rank_count, ended;
    int64_t now_ps, wall_us;
    double done[TALLY_COUNT];
    struct bins bytes, sends, computations;
    /* Called at the end of each exchange, except the receives of synchronization barriers. May be
     * NULL. */
    void (*observe)(void *observer, const struct exchange *exchange);
    void *observer;
    bool keeps_transfers, takes_long_flows;
    ARRAY(struct transfer_row) transfers;

    struct event_queue events;
    struct map mailbox, channels;
    struct slab timers, exchanges, activities;
    ARRAY(struct ready_task) ready;
    transfer_list *sent;
    uint32_t cause;
};

#define each_rank(rank, replay)                                                                \
    for (struct rank *rank = (replay)->ranks; (rank) < (replay)->ranks + (replay)->rank_count; \
         (rank)++)

/* The caller then fills each rank's workload. */
void replay_init(struct replay *replay, struct planner *planner, struct registry *registry,
                 int32_t first_rank, int32_t rank_count);
void replay_free(struct replay *replay);
/* Makes all ranks due at time 0. */
void replay_begin(struct replay *replay);
/* Does all that is due at this time, and appends the transfers that start. */
void replay_advance(struct replay *replay, int64_t time_ps, const notice_list *notices,
                    transfer_list *sent);
int64_t replay_next(struct replay *replay);
/* Completes the ranks' rows as of this time. */
void replay_halt(struct replay *replay, int64_t time_ps);

/* The plan of a collective task, without its synchronization barrier. */
void replay_plan(const struct replay *replay, const struct rank *rank, uint32_t task,
                 struct plan *plan);

#endif
