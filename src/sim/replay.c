/* Starts tasks when they are ready, and runs those that do not communicate. */
#include "sim/replay.h"

#include "base/memory.h"
#include "sim/exchange.h"

enum {
    ALARM_SHARE = INT32_MAX - 2,
    ALARM_START,
    ALARM_END,
};

void replay_init(struct replay *replay, struct planner *planner, struct registry *registry,
                 int32_t first_rank, int32_t rank_count)
{
    *replay = (struct replay){planner->settings,
                              registry,
                              planner,
                              memory_new((size_t)rank_count + 1, sizeof(struct rank)),
                              first_rank,
                              rank_count,
                              .mailbox = MAP_OF(struct mail),
                              .channels = MAP_OF(struct channel),
                              .timers = SLAB_OF(struct timer),
                              .exchanges = SLAB_OF(struct exchange),
                              .activities = SLAB_OF(struct activity)};
    event_queue_init(&replay->events);
    each_rank (rank, replay) {
        rank->row.id = first_rank + (rank - replay->ranks);
        list_init(&rank->exchanges);
        list_init(&rank->activities);
    }
}

void replay_free(struct replay *replay)
{
    each_rank (rank, replay) {
        workload_free(&rank->workload);
        free(rank->states);
        array_free(&rank->sharers);
        array_free(&rank->busy_periods);
        for (struct list *link = rank->activities.next; link != &rank->activities;
             link = link->next)
            activity_free_chunks(OWNER_OF(link, struct activity, link));
    }
    free(replay->ranks);
    event_queue_free(&replay->events);
    map_free(&replay->mailbox);
    map_free(&replay->channels);
    slab_free(&replay->timers);
    slab_free(&replay->exchanges);
    slab_free(&replay->activities);
    array_free(&replay->transfers);
    array_free(&replay->ready);
}

void replay_begin(struct replay *replay)
{
    each_rank (rank, replay) {
        rank->tasks_left = rank->workload.tasks.count;
        rank->next_id = rank->workload.last_id + 1;
        rank->states = memory_new(rank->tasks_left + 1, sizeof *rank->states);
        for (size_t i = 0; i < rank->tasks_left; i++)
            rank->states[i] = (struct task_state){NOT_YET, NOT_YET};
        rank->share_alarm = (struct timer){.rank = rank, .task = ALARM_SHARE};
        rank->end_alarm = (struct timer){.rank = rank, .task = ALARM_START};
        event_queue_schedule(&replay->events, &rank->end_alarm.due, 0);
    }
}

void replay_plan(const struct replay *replay, const struct rank *rank, uint32_t task,
                 struct plan *plan)
{
    const struct task *own = rank_task(rank, task);
    const struct operation *operation = registry_operation(replay->registry, own);
    plan_collective(plan, replay->planner, registry_group(replay->registry, operation->group),
                    operation, own->bytes);
    plan->whole.member = own->member;
    plan->sizes = own->sizes ? rank->workload.sizes.items + own->sizes : NULL;
}

void replay_check_end(struct replay *replay, struct rank *rank)
{
    if (!rank->tasks_left && list_is_empty(&rank->exchanges))
        event_queue_schedule(&replay->events, &rank->end_alarm.due,
                             rank->settled_ps > replay->now_ps ? rank->settled_ps : replay->now_ps);
}

void replay_finish_task(struct replay *replay, struct rank *rank, uint32_t task)
{
    struct workload *workload = &rank->workload;
    struct task_state *state = &rank->states[task];
    if (workload->tasks.items[task].kind != TASK_SEND)
        state->end_ps = replay->now_ps;
    for (uint32_t at = workload->tasks.items[task].first_successor,
                  end = workload_successors_end(workload, task);
         at < end; at++) {
        uint32_t successor = workload->successors[at];
        path_join_at(&rank->states[successor].path, replay->now_ps, state->path.computing_ps);
        if (--workload->tasks.items[successor].predecessors == 0)
            *array_push(&replay->ready) = (struct ready_task){rank, successor};
    }
    path_join_at(&rank->last_task, replay->now_ps, state->path.computing_ps);
    rank->tasks_left--;
    replay_check_end(replay, rank);
}

static void account_computing(struct rank *rank, int64_t now_ps)
{
    if (rank->computing) {
        bins_spread(&rank->computing_bins, rank->computing_since_ps, now_ps, 1.0 / PS_PER_NS);
        rank->computing_ps += now_ps - rank->computing_since_ps;
    }
    rank->computing_since_ps = now_ps;
}

static void begin_busy_period(struct rank *rank, int64_t now_ps)
{
    const struct busy_period *last =
        rank->busy_periods.count ? rank->busy_periods.items + rank->busy_periods.count - 1 : NULL;
    if (!last || last->computing_ps + now_ps - last->start_ps > rank->computing_ps)
        *array_push(&rank->busy_periods) = (struct busy_period){now_ps, rank->computing_ps};
}

int64_t replay_computing_since(const struct replay *replay, const struct rank *rank,
                               int64_t time_ps)
{
    if (time_ps >= rank->computing_since_ps)
        return rank->computing ? replay->now_ps - time_ps : 0;
    int64_t all_ps =
        rank->computing_ps + (rank->computing ? replay->now_ps - rank->computing_since_ps : 0);
    const struct busy_period *busy_periods = rank->busy_periods.items;
    size_t later = 0; /* the first busy period that began after `time_ps` */
    for (size_t end = rank->busy_periods.count; later < end;) {
        size_t middle = (later + end) / 2;
        if (busy_periods[middle].start_ps <= time_ps)
            later = middle + 1;
        else
            end = middle;
    }
    if (!later)
        return all_ps;
    int64_t before_ps =
                busy_periods[later - 1].computing_ps + time_ps - busy_periods[later - 1].start_ps,
            most_ps = later < rank->busy_periods.count ? busy_periods[later].computing_ps : all_ps;
    return all_ps - (before_ps < most_ps ? before_ps : most_ps);
}

static void finish_timed(struct replay *replay, struct rank *rank, uint32_t index)
{
    const struct task *task = rank_task(rank, index);
    struct task_state *state = &rank->states[index];
    account_computing(rank, replay->now_ps);
    rank->computing--;
    state->path.computing_ps += replay->now_ps - state->start_ps;
    if (task->kind != TASK_DELAY) {
        rank->row.computations++;
        rank->work_ps = later_by(rank->work_ps, task->duration_ps);
        replay->done[TALLY_COMPUTATIONS]++;
        bins_add(&replay->computations, replay->now_ps, 1);
    }
    replay_finish_task(replay, rank, index);
}

/* A rank's running device tasks share its speed equally, so one clock, `progress_ps`, serves them
 * all. */
static void catch_up_sharers(struct rank *rank, int64_t now_ps)
{
    if (rank->sharers.count)
        rank->progress_ps += (now_ps - rank->progress_since_ps) / (int64_t)rank->sharers.count;
    rank->progress_since_ps = now_ps;
}

static void await_sharer(struct replay *replay, struct rank *rank)
{
    int64_t span_ps;
    if (!rank->sharers.count)
        return;
    if (__builtin_mul_overflow((int64_t)rank->sharers.items->key - rank->progress_ps,
                               (int64_t)rank->sharers.count, &span_ps))
        span_ps = NEVER;
    event_queue_schedule(&replay->events, &rank->share_alarm.due,
                         later_by(replay->now_ps, span_ps));
}

void replay_start_timer(struct replay *replay, struct rank *rank, uint32_t task)
{
    struct timer *timer = slab_take(&replay->timers);
    *timer = (struct timer){.rank = rank, .task = task};
    event_queue_schedule(&replay->events, &timer->due,
                         later_by(replay->now_ps, rank_task(rank, task)->duration_ps));
}

static void start_timed(struct replay *replay, struct rank *rank, uint32_t index)
{
    const struct task *task = rank_task(rank, index);
    account_computing(rank, replay->now_ps);
    if (task->duration_ps)
        begin_busy_period(rank, replay->now_ps);
    rank->computing++;
    if (!task->duration_ps) {
        finish_timed(replay, rank, index);
    } else if (task->kind == TASK_DEVICE) {
        catch_up_sharers(rank, replay->now_ps);
        heap_push(&rank->sharers, (uint64_t)(rank->progress_ps + task->duration_ps), index);
        await_sharer(replay, rank);
    } else {
        replay_start_timer(replay, rank, index);
    }
}

/* What the rank has computed meanwhile hides as much of the collective. */
static void finish_kept_collective(struct replay *replay, struct rank *rank, uint32_t index)
{
    const struct task *task = rank_task(rank, index);
    struct operation *operation = registry_operation(replay->registry, task);
    rank->states[index].path.computing_ps +=
        replay_computing_since(replay, rank, replay->now_ps - task->duration_ps);
    operation->end_ps = replay->now_ps;
    operation->finished++;
    replay_finish_task(replay, rank, index);
}

static void start_ready(struct replay *replay)
{
    for (size_t i = 0; i < replay->ready.count; i++) {
        struct ready_task ready = replay->ready.items[i];
        enum task_kind kind = rank_task(ready.rank, ready.task)->kind;
        ready.rank->states[ready.task].start_ps = replay->now_ps;
        ready.rank->states[ready.task].wall_us = replay->wall_us;
        if (kind == TASK_COLLECTIVE)
            exchange_start_collective(replay, ready.rank, ready.task);
        else if (kind == TASK_SEND || kind == TASK_RECEIVE)
            exchange_start_plain(replay, ready.rank, ready.task);
        else
            start_timed(replay, ready.rank, ready.task);
    }
    replay->ready.count = 0;
}

static void fire(struct replay *replay, struct timer *timer)
{
    struct rank *rank = timer->rank;
    switch (timer->task) {
    case ALARM_START:
        timer->task = ALARM_END;
        for (uint32_t task = 0; task < rank->workload.tasks.count; task++)
            if (!rank_task(rank, task)->predecessors)
                *array_push(&replay->ready) = (struct ready_task){rank, task};
        replay_check_end(replay, rank);
        break;
    case ALARM_END:
        rank->row.ended = true;
        rank->end_ps = replay->now_ps;
        replay->ended++;
        break;
    case ALARM_SHARE:
        catch_up_sharers(rank, replay->now_ps);
        while (rank->sharers.count && (int64_t)rank->sharers.items->key <= rank->progress_ps)
            finish_timed(replay, rank, (uint32_t)heap_pop(&rank->sharers).value);
        await_sharer(replay, rank);
        break;
    default:
        if (rank_task(rank, timer->task)->kind == TASK_COLLECTIVE)
            finish_kept_collective(replay, rank, timer->task);
        else
            finish_timed(replay, rank, timer->task);
        slab_return(&replay->timers, timer);
    }
}

void replay_advance(struct replay *replay, int64_t time_ps, const notice_list *notices,
                    transfer_list *sent)
{
    replay->now_ps = time_ps;
    replay->sent = sent;
    array_each (notice, notices) {
        replay->cause = notice->number;
        exchange_take_notice(replay, notice);
        start_ready(replay);
    }
    for (struct sim_event *due; (due = event_queue_pop(&replay->events, time_ps));) {
        struct timer *timer = OWNER_OF(due, struct timer, due);
        replay->cause = FIRST_TIMER_CAUSE + (uint32_t)timer->rank->row.id;
        fire(replay, timer);
        start_ready(replay);
    }
}

int64_t replay_next(struct replay *replay)
{
    return event_queue_next_ps(&replay->events);
}

void replay_halt(struct replay *replay, int64_t time_ps)
{
    replay->now_ps = time_ps;
    each_rank (rank, replay) {
        account_computing(rank, time_ps);
        bins_reach(&rank->computing_bins, time_ps);
        rank->end_ps = rank->row.ended ? rank->end_ps : time_ps;
        rank->row.end_ns = rank->end_ps / PS_PER_NS;
        rank->row.last_node_ns = rank->last_task.at_ps / PS_PER_NS;
        rank->row.computing_ns = rank->computing_ps / PS_PER_NS;
        rank->row.path_computing_ns = rank->last_task.computing_ps / PS_PER_NS;
    }
}
