#include "sim/rounds.h"

#include "base/memory.h"
#include "base/pack.h"
#include "base/text.h"
#include "sim/records/records.h"

#define MOST_UNSURE 0.002 /* as a share of the simulated time */

enum {
    ROUNDS_TO_A_PROGRESS = 16,
};

struct shard_state {
    int64_t next_ps;
    double done; /* sends and computations */
    int32_t ended;
    bool has_failed;
};

/* What the first shard tells another, ahead of its notices. */
struct order {
    int64_t time_ps;
    bool is_last;
    struct sim_ending ending; /* if `is_last` */
};

struct coordinator {
    struct simulation *simulation;
    struct shard_view {
        struct shard_state state;
        notice_list notices;
        bool is_asked;
    } * views;
    notice_list notices;
    transfer_list sent;
    struct buffer message;
};

static struct shard_state take_turn(struct simulation *simulation, int64_t time_ps,
                                    const notice_list *notices, transfer_list *sent)
{
    struct replay *replay = &simulation->replay;
    if (simulation->records)
        records_catch_up(simulation->records, time_ps - 1);
    replay_advance(replay, time_ps, notices, sent);
    return (struct shard_state){replay_next(replay),
                                replay->done[TALLY_SENDS] + replay->done[TALLY_COMPUTATIONS],
                                replay->ended, records_have_failed(simulation->records)};
}

/* The part of every shard but the first. */
static struct sim_ending serve(struct simulation *simulation)
{
    struct buffer message = {0};
    notice_list notices = {0};
    transfer_list sent = {0};
    struct order order;
    for (;; buffer_truncate(&message, 0), notices.count = sent.count = 0) {
        shards_receive(simulation->shards, 0, &message);
        struct cursor rest = cursor_over(message.data, message.size);
        memcpy(&order, cursor_bytes(&rest, sizeof order), sizeof order);
        if (order.is_last)
            break;
        unpack_array(&rest, &notices);
        struct shard_state state = take_turn(simulation, order.time_ps, &notices, &sent);
        buffer_truncate(&message, 0);
        buffer_add(&message, &state, sizeof state);
        pack_array(&message, &sent);
        shards_send(simulation->shards, 0, &message);
    }
    buffer_free(&message);
    array_free(&notices);
    array_free(&sent);
    return order.ending;
}

static void send_order(struct coordinator *coordinator, int shard, struct order order)
{
    buffer_truncate(&coordinator->message, 0);
    buffer_add(&coordinator->message, &order, sizeof order);
    pack_array(&coordinator->message, &coordinator->views[shard].notices);
    shards_send(coordinator->simulation->shards, shard, &coordinator->message);
    coordinator->views[shard].notices.count = 0;
}

static void receive_answer(struct coordinator *coordinator, int shard)
{
    struct shard_state *state = &coordinator->views[shard].state;
    buffer_truncate(&coordinator->message, 0);
    shards_receive(coordinator->simulation->shards, shard, &coordinator->message);
    struct cursor rest = cursor_over(coordinator->message.data, coordinator->message.size);
    memcpy(state, cursor_bytes(&rest, sizeof *state), sizeof *state);
    unpack_array(&rest, &coordinator->sent);
}

/* Sorts the notices by the shard that owns their rank. The first shard's stay in `notices`. */
static void hand_out(struct coordinator *coordinator)
{
    const struct simulation *simulation = coordinator->simulation;
    size_t kept = 0;
    array_each (notice, &coordinator->notices) {
        const struct envelope *envelope = &notice->transfer.envelope;
        int shard = shards_owner(simulation->shards,
                                 notice->kind == NOTICE_ARRIVED ? envelope->to : envelope->from,
                                 simulation->traces.ranks);
        if (shard)
            *array_push(&coordinator->views[shard].notices) = *notice;
        else
            coordinator->notices.items[kept++] = *notice;
    }
    coordinator->notices.count = kept;
}

/* By their causes, so that the result does not depend on how the ranks are sharded. Most often they
 * are in that order already. */
static void send_in_order(struct network *network, const transfer_list *sent)
{
    size_t sorted = 1;
    while (sorted < sent->count && sent->items[sorted - 1].cause <= sent->items[sorted].cause)
        sorted++;
    heap order = {0};
    for (size_t i = 0; sorted < sent->count && i < sent->count; i++)
        heap_push(&order, sent->items[i].cause, i);
    for (size_t i = 0; i < sent->count; i++)
        network_send(network, &sent->items[order.count ? heap_pop(&order).value : i]);
    array_free(&order);
}

/* Returns the state of all shards as one, with the network's next time. */
static struct shard_state play_round(struct coordinator *coordinator, int64_t time_ps)
{
    struct simulation *simulation = coordinator->simulation;
    int count = simulation->shards->count;
    coordinator->notices.count = coordinator->sent.count = 0;
    if (simulation->records)
        records_sample_devices(simulation->records, time_ps - 1);
    network_advance(simulation->network, time_ps, &coordinator->notices);
    if (count > 1)
        hand_out(coordinator);
    for (int shard = 1; shard < count; shard++) {
        struct shard_view *view = &coordinator->views[shard];
        if ((view->is_asked = view->notices.count || view->state.next_ps <= time_ps))
            send_order(coordinator, shard, (struct order){time_ps});
    }
    struct shard_state all =
        take_turn(simulation, time_ps, &coordinator->notices, &coordinator->sent);
    for (int shard = 1; shard < count; shard++) {
        const struct shard_state *state = &coordinator->views[shard].state;
        if (coordinator->views[shard].is_asked)
            receive_answer(coordinator, shard);
        all = (struct shard_state){state->next_ps < all.next_ps ? state->next_ps : all.next_ps,
                                   all.done + state->done, all.ended + state->ended,
                                   all.has_failed || state->has_failed};
    }
    send_in_order(simulation->network, &coordinator->sent);
    int64_t network_ps = network_next(simulation->network);
    all.next_ps = network_ps < all.next_ps ? network_ps : all.next_ps;
    return all;
}

/* Leaves the outcome NULL if the run cannot go on. */
static struct sim_ending play_to_end(struct coordinator *coordinator)
{
    struct simulation *simulation = coordinator->simulation;
    const struct sim_settings *settings = simulation->settings;
    int64_t stop_ps = settings->run_ps < 0
                          ? NEVER
                          : settings->warm_up_ps + settings->run_ps + settings->cool_down_ps;
    for (int64_t time_ps = 0, round = 1;; round++) {
        struct shard_state all = play_round(coordinator, time_ps);
        if (all.ended == simulation->traces.ranks || all.next_ps == NEVER) {
            simulation->outcome =
                all.ended == simulation->traces.ranks ? SIMULATION_ENDED : SIMULATION_DEADLOCK;
            int64_t beacon_ps = time_ps + settings->beacon_ps;
            return (struct sim_ending){time_ps, beacon_ps < stop_ps ? beacon_ps : stop_ps};
        }
        if (all.next_ps > stop_ps) {
            simulation->outcome = SIMULATION_STOPPED;
            return (struct sim_ending){stop_ps, stop_ps, .is_stopped = true};
        }
        if (all.has_failed || all.next_ps >= LATEST_PS)
            return (struct sim_ending){time_ps, time_ps};
        time_ps = all.next_ps;
        if (round % ROUNDS_TO_A_PROGRESS == 0 && simulation->show_progress)
            simulation->show_progress(all.done / (simulation->totals[TALLY_SENDS] +
                                                  simulation->totals[TALLY_COMPUTATIONS]),
                                      "simulating");
    }
}

/* The part of the first shard. */
static struct sim_ending coordinate(struct simulation *simulation)
{
    int count = simulation->shards->count;
    struct coordinator coordinator = {simulation,
                                      memory_new((size_t)count, sizeof *coordinator.views)};
    simulation->network =
        network_open(simulation->settings, &simulation->placement, &simulation->topology);
    struct sim_ending ending = play_to_end(&coordinator);
    ending.is_unsure = simulation->replay.takes_long_flows && simulation->outcome &&
                       (!text_equal(simulation->outcome, SIMULATION_ENDED) ||
                        simulation->network->unsure_ps > MOST_UNSURE * (double)ending.time_ps);
    for (int shard = 1; shard < count; shard++) {
        send_order(&coordinator, shard, (struct order){.is_last = true, .ending = ending});
        array_free(&coordinator.views[shard].notices);
    }
    if (simulation->records)
        records_sample_devices(simulation->records, ending.time_ps);
    network_halt(simulation->network, ending.time_ps);
    free(coordinator.views);
    array_free(&coordinator.notices);
    array_free(&coordinator.sent);
    buffer_free(&coordinator.message);
    return ending;
}

struct sim_ending rounds_play(struct simulation *simulation)
{
    replay_begin(&simulation->replay);
    return simulation->shards->index ? serve(simulation) : coordinate(simulation);
}
