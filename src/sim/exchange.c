/* Sends and receives, plain and as the steps of collectives. */
#include "sim/exchange.h"

#include <string.h>

#include "base/memory.h"

/* The caller completes the envelope. */
static struct exchange *open_exchange(struct replay *replay, struct rank *rank, uint32_t task,
                                      int32_t peer, bool is_send)
{
    struct exchange *exchange = slab_take(&replay->exchanges);
    int32_t own = (int32_t)rank->row.id;
    *exchange = (struct exchange){.rank = rank,
                                  .envelope = {0, is_send ? own : peer, is_send ? peer : own},
                                  .start_ps = replay->now_ps,
                                  .wall_us = replay->wall_us,
                                  .task = task,
                                  .count = 1,
                                  .is_send = is_send};
    list_append(&rank->exchanges, &exchange->link);
    return exchange;
}

static void close_exchange(struct replay *replay, struct exchange *exchange)
{
    enum purpose purpose = exchange->envelope.purpose;
    if (purpose == PURPOSE_COLLECTIVE)
        exchange->operation->end_ps = replay->now_ps;
    if (replay->observe && (exchange->is_send || purpose != PURPOSE_SYNCHRONIZATION))
        replay->observe(replay->observer, exchange);
    list_remove(&exchange->link);
    slab_return(&replay->exchanges, exchange);
}

static void finish_receive(struct replay *replay, struct exchange *receive, int64_t bytes,
                           int64_t settled_ps)
{
    struct rank *rank = receive->rank;
    rank->settled_ps = settled_ps > rank->settled_ps ? settled_ps : rank->settled_ps;
    if (receive->envelope.purpose != PURPOSE_SYNCHRONIZATION) {
        rank->row.receives += receive->count;
        rank->row.received_bytes += (double)bytes * receive->count;
        replay->done[TALLY_RECEIVES] += receive->count;
    }
    if (receive->activity)
        receive->bytes = bytes; /* only the sender knows the size */
    close_exchange(replay, receive);
}

static struct transfer *start_send(struct replay *replay, struct exchange *send)
{
    struct transfer *transfer = array_push(replay->sent);
    *transfer = (struct transfer){
        .envelope = send->envelope,
        .bytes = send->bytes,
        .start_ps = replay->now_ps,
        .path_ps = send->rank->states[send->task].path.computing_ps,
        .token = send,
        .cause = replay->cause,
        .count = send->count,
        .overhead = NO_OVERHEAD,
    };
    return transfer;
}

/* False if it has finished at once, as its transfer came early. */
static bool start_receive(struct replay *replay, struct exchange *exchange)
{
    struct rank *rank = exchange->rank;
    if (!rank->early && !rank->at_hand) {
        rank->at_hand = exchange;
        return true;
    }
    bool added;
    struct mail *mail = map_add(&replay->mailbox, &exchange->envelope, &added);
    mail->receive = exchange;
    if (!added) {
        rank->early--;
        finish_receive(replay, exchange, mail->bytes, mail->settled_ps);
        map_remove(&replay->mailbox, mail);
    }
    return added;
}

void exchange_start_plain(struct replay *replay, struct rank *rank, uint32_t index)
{
    const struct task *task = rank_task(rank, index);
    struct exchange *exchange =
        open_exchange(replay, rank, index, task->peer, task->kind == TASK_SEND);
    exchange->id = task->id;
    exchange->bytes = task->bytes;
    exchange->envelope.tag = task->tag;
    struct envelope key = exchange->envelope;
    key.channel = exchange->is_send;
    struct channel *channel = map_add(&replay->channels, &key, NULL);
    exchange->envelope.channel = channel->used++;
    if (exchange->is_send)
        start_send(replay, exchange);
    else if (!start_receive(replay, exchange))
        replay_finish_task(replay, rank, index);
}

/* A step, as one strand of one chunk takes it. */
struct move {
    struct activity *activity;
    uint16_t chunk;
    uint8_t strand;
    uint64_t channel;
    enum transfer_pattern pattern;
    int32_t count; /* the transfers that each exchange stands for */
    struct step step;
};

static void start_half_step(struct replay *replay, const struct move *move, bool is_send)
{
    struct activity *activity = move->activity;
    struct chunk *chunk = &activity->chunks[move->chunk];
    const struct plan *plan = &activity->plan;
    const struct group *group = registry_group(replay->registry, activity->operation->group);
    const struct peers *peers = is_send ? &move->step.to : &move->step.from;
    bool is_awaited =
        move->step.awaits == AWAITS_ALL || (is_send && move->step.awaits == AWAITS_SENDS);
    for (int32_t i = 0; i < peers->count; i++) {
        int32_t member = plan_peer(plan, chunk->phase, peers, i);
        struct exchange *exchange = open_exchange(replay, activity->rank, activity->task,
                                                  group_rank(group, member), is_send);
        exchange->envelope.channel = move->channel;
        exchange->envelope.tag = peers->tag + i * peers->tag_stride;
        exchange->envelope.purpose = activity->purpose;
        exchange->id = activity->purpose == PURPOSE_COLLECTIVE ? activity->rank->next_id++ : 0;
        exchange->bytes = plan_bytes(plan, &move->step, member);
        exchange->count = move->count;
        exchange->activity = activity;
        exchange->operation = activity->operation;
        exchange->chunk = move->chunk;
        exchange->strand = move->strand;
        exchange->is_awaited = is_awaited;
        if (is_send) {
            struct transfer *transfer = start_send(replay, exchange);
            transfer->pattern = move->pattern;
            transfer->coflow_size = move->step.coflow_size;
            transfer->overhead = plan->overhead;
        } else if (!start_receive(replay, exchange)) {
            continue;
        }
        chunk->open++;
        chunk->strands[move->strand].awaited += is_awaited;
    }
}

/* Makes one send and one receive stand for all the steps of a ring, or for one step of a mesh. For
 * a mesh, they go from the member to itself. */
static void take_as_long_flow(struct move *move, struct chunk *chunk)
{
    struct step *step = &move->step;
    int32_t own = chunk->part.member, distance = move->pattern == PATTERN_RING;
    struct strand *strand = &chunk->strands[move->strand];
    move->channel += (uint64_t)strand->next_step << 60;
    move->count = step->to.count * (1 + step->alike);
    strand->next_step += step->alike;
    step->to = (struct peers){own + distance, 1, .tag = own};
    step->from = (struct peers){own - distance, 1};
    step->from.tag = peers_at(&step->from, 0, chunk->part.members);
    step->coflow_size = chunk->part.members;
}

static void take_step(struct replay *replay, struct move *move)
{
    const struct plan *plan = &move->activity->plan;
    struct chunk *chunk = &move->activity->chunks[move->chunk];
    move->channel = move->activity->operation->key ^ plan_channel(plan, move->chunk, chunk->phase);
    move->pattern = chunk->part.algorithm->pattern;
    move->count = 1;
    if (replay->takes_long_flows && plan_has_long_flow(plan, &chunk->part, &move->step))
        take_as_long_flow(move, chunk);
    else if (move->pattern == PATTERN_RING || move->pattern == PATTERN_MESH)
        move->pattern = PATTERN_NONE;
    start_half_step(replay, move, true);
    start_half_step(replay, move, false);
}

/* True if the strand has moved on. */
static bool take_steps(struct replay *replay, struct move *move)
{
    struct chunk *chunk = &move->activity->chunks[move->chunk];
    struct strand *strand = &chunk->strands[move->strand];
    const struct strand *other = &chunk->strands[chunk->strand_count - 1 - move->strand];
    int32_t first_step = strand->next_step;
    while (!strand->awaited && !strand->is_done) {
        strand->is_done = !part_step(&chunk->part, move->strand, strand->next_step, &move->step);
        if (move->step.awaits_strands &&
            other->next_step - (other->awaited > 0) < strand->next_step)
            break;
        strand->next_step++;
        if (!strand->is_done)
            take_step(replay, move);
    }
    return strand->next_step > first_step;
}

/* True once all the exchanges of the chunk's phase have finished. */
static bool advance_strands(struct replay *replay, struct activity *activity, int number)
{
    const struct chunk *chunk = &activity->chunks[number];
    struct move first = {activity, (uint16_t)number}, second = {activity, (uint16_t)number, 1};
    bool has_two = chunk->strand_count == 2;
    take_steps(replay, &first);
    if (has_two && take_steps(replay, &second))
        take_steps(replay, &first);
    return chunk->strands[0].is_done && (!has_two || chunk->strands[1].is_done) && !chunk->open;
}

/* A chunk enters a phase when there is room for it, always in the same order: ranks that let
 * different ones in would wait for each other. True if it has finished a phase. */
static bool advance_chunk(struct replay *replay, struct activity *activity, int number)
{
    const struct plan *plan = &activity->plan;
    struct chunk *chunk = &activity->chunks[number];
    int first_phase = chunk->phase;
    while (chunk->phase < plan->phase_count &&
           (number < plan->active_chunks || chunk[-plan->active_chunks].phase > chunk->phase)) {
        if (!chunk->strand_count) {
            chunk->part = plan_part(plan, chunk->phase);
            chunk->strand_count = algorithm_strands(plan->phases[chunk->phase].algorithm);
        }
        if (!advance_strands(replay, activity, number))
            break;
        *chunk = (struct chunk){chunk->phase + 1};
        activity->chunks_left -= chunk->phase == plan->phase_count;
    }
    return chunk->phase > first_phase;
}

void activity_free_chunks(struct activity *activity)
{
    if (activity->chunks != &activity->only_chunk)
        free(activity->chunks);
}

static void begin_plan(struct replay *replay, struct activity *activity, enum purpose purpose)
{
    struct operation *operation = activity->operation;
    if (purpose == PURPOSE_SYNCHRONIZATION) {
        plan_barrier(&activity->plan, registry_group(replay->registry, operation->group),
                     rank_task(activity->rank, activity->task)->member);
    } else {
        replay_plan(replay, activity->rank, activity->task, &activity->plan);
        if (replay->now_ps < operation->first_start_ps)
            operation->first_start_ps = replay->now_ps;
        operation->last_start_ps = operation->end_ps = replay->now_ps;
    }
    int chunks = activity->chunks_left = activity->plan.chunks;
    activity->purpose = purpose;
    activity->only_chunk = (struct chunk){0};
    activity->chunks =
        chunks > 1 ? memory_new((size_t)chunks, sizeof *activity->chunks) : &activity->only_chunk;
    for (int number = 0; number < chunks; number++)
        advance_chunk(replay, activity, number);
}

static void end_if_done(struct replay *replay, struct activity *activity)
{
    if (!activity->chunks_left && activity->purpose == PURPOSE_SYNCHRONIZATION)
        begin_plan(replay, activity, PURPOSE_COLLECTIVE);
    if (activity->chunks_left)
        return;
    if (activity->operation->keeps_duration) {
        replay_start_timer(replay, activity->rank, activity->task);
    } else {
        activity->operation->finished++;
        replay_finish_task(replay, activity->rank, activity->task);
    }
    list_remove(&activity->link);
    activity_free_chunks(activity);
    slab_return(&replay->activities, activity);
}

void exchange_start_collective(struct replay *replay, struct rank *rank, uint32_t task)
{
    struct activity *activity = slab_take(&replay->activities);
    activity->rank = rank;
    activity->operation = registry_operation(replay->registry, rank_task(rank, task));
    activity->task = task;
    list_append(&rank->activities, &activity->link);
    begin_plan(replay, activity,
               replay->settings->synchronizes || activity->operation->keeps_duration
                   ? PURPOSE_SYNCHRONIZATION
                   : PURPOSE_COLLECTIVE);
    end_if_done(replay, activity);
}

/* Continues what waited for a finished exchange. On the critical path, the time that the rank
 * computed during the transfer counts as computing. */
static void follow(struct replay *replay, const struct exchange *exchange,
                   const struct transfer *transfer)
{
    struct activity *activity = exchange->activity;
    struct task_state *state = &exchange->rank->states[exchange->task];
    path_join_at(&state->path, replay->now_ps,
                 transfer->path_ps +
                     replay_computing_since(replay, exchange->rank, transfer->start_ps));
    if (!activity) {
        replay_finish_task(replay, exchange->rank, exchange->task);
        return;
    }
    int number = exchange->chunk;
    struct chunk *chunk = &activity->chunks[number];
    chunk->open--;
    if ((chunk->strands[exchange->strand].awaited -= exchange->is_awaited))
        return;
    while (number < activity->plan.chunks && advance_chunk(replay, activity, number))
        number += activity->plan.active_chunks;
    end_if_done(replay, activity);
}

/* Returns the receive that waits for an arrived transfer. If none is posted yet, puts the transfer
 * into the mailbox and returns NULL. */
static struct exchange *deliver(struct replay *replay, const struct notice *notice)
{
    const struct envelope *envelope = &notice->transfer.envelope;
    struct rank *rank = &replay->ranks[envelope->to - replay->first_rank];
    struct exchange *receive = rank->at_hand;
    if (receive && memcmp(&receive->envelope, envelope, sizeof *envelope) == 0) {
        rank->at_hand = NULL;
        return receive;
    }
    struct mail *mail = map_add(&replay->mailbox, envelope, NULL);
    if ((receive = mail->receive)) {
        map_remove(&replay->mailbox, mail);
        return receive;
    }
    *mail = (struct mail){mail->key, NULL, notice->transfer.bytes, notice->settled_ps};
    rank->early++;
    return NULL;
}

static void take_arrival(struct replay *replay, const struct notice *notice)
{
    struct exchange *receive = deliver(replay, notice);
    if (!receive)
        return;
    struct exchange finished = *receive;
    finish_receive(replay, receive, notice->transfer.bytes, notice->settled_ps);
    follow(replay, &finished, &notice->transfer);
}

/* A coflow's transfer is spread over its duration; any other counts at its end. */
static void add_progress(struct bins *bins, const struct transfer *transfer, int64_t now_ps,
                         double amount)
{
    if (transfer->pattern > PATTERN_ORDERED && now_ps > transfer->start_ps)
        bins_spread(bins, transfer->start_ps, now_ps,
                    amount / (double)(now_ps - transfer->start_ps));
    else
        bins_add(bins, now_ps, amount);
}

static void take_departure(struct replay *replay, const struct transfer *transfer)
{
    const struct exchange *send = transfer->token;
    double bytes = (double)send->bytes * send->count;
    if (send->envelope.purpose != PURPOSE_SYNCHRONIZATION) {
        send->rank->row.sends += send->count;
        send->rank->row.sent_bytes += bytes;
        replay->done[TALLY_SENDS] += send->count;
        replay->done[TALLY_BYTES] += bytes;
        add_progress(&replay->sends, transfer, replay->now_ps, send->count);
        add_progress(&replay->bytes, transfer, replay->now_ps, bytes);
    }
    follow(replay, send, transfer);
}

static void take_acknowledgment(struct replay *replay, struct exchange *send)
{
    struct rank *rank = send->rank;
    int32_t counts = send->envelope.purpose == PURPOSE_SYNCHRONIZATION ? 0 : send->count;
    rank->acknowledged += counts;
    replay->done[TALLY_ACKNOWLEDGED] += counts;
    if (counts && replay->keeps_transfers)
        *array_push(&replay->transfers) = (struct transfer_row){
            .sender = send->envelope.from,
            .receiver = send->envelope.to,
            .tag = send->envelope.tag,
            .bytes = send->bytes,
            .start_ns = send->start_ps / PS_PER_NS,
            .ready_ns = send->start_ps / PS_PER_NS,
            .end_ns = replay->now_ps / PS_PER_NS,
            .send_call = NO_ROW,
            .sent_call = NO_ROW,
            .receive_call = NO_ROW,
            .received_call = NO_ROW,
        };
    if (send->envelope.purpose == PURPOSE_PLAIN)
        rank->states[send->task].end_ps = replay->now_ps;
    close_exchange(replay, send);
    replay_check_end(replay, rank);
}

void exchange_take_notice(struct replay *replay, const struct notice *notice)
{
    if (notice->kind == NOTICE_ARRIVED)
        take_arrival(replay, notice);
    else if (notice->kind == NOTICE_LEFT)
        take_departure(replay, &notice->transfer);
    else
        take_acknowledgment(replay, notice->transfer.token);
}
