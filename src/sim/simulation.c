/* The rounds of a simulation. The first shard moves the network to the next time at which anything
 * happens; each shard that has notices or is due then does its part, and answers with new
 * transfers. */
#include "sim/simulation.h"

#include "base/clock.h"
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

struct order {
    int64_t time_ps;
    bool is_last;
    int64_t stop_ps; /* if `is_last`: the records go on until then */
    bool is_unsure;  /* if `is_last`: long flows may have changed the result */
    bool is_stopped;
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

static struct order serve(struct simulation *simulation)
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
    return order;
}

static void ask(struct coordinator *coordinator, int shard, struct order order)
{
    buffer_truncate(&coordinator->message, 0);
    buffer_add(&coordinator->message, &order, sizeof order);
    pack_array(&coordinator->message, &coordinator->views[shard].notices);
    shards_send(coordinator->simulation->shards, shard, &coordinator->message);
    coordinator->views[shard].notices.count = 0;
}

static void hear(struct coordinator *coordinator, int shard)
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
        *(shard ? array_push(&coordinator->views[shard].notices)
                : &coordinator->notices.items[kept++]) = *notice;
    }
    coordinator->notices.count = kept;
}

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
            ask(coordinator, shard, (struct order){time_ps});
    }
    struct shard_state all =
        take_turn(simulation, time_ps, &coordinator->notices, &coordinator->sent);
    for (int shard = 1; shard < count; shard++) {
        const struct shard_state *state = &coordinator->views[shard].state;
        if (coordinator->views[shard].is_asked)
            hear(coordinator, shard);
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
static struct order play(struct coordinator *coordinator)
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
            return (struct order){
                time_ps, true,
                time_ps + settings->beacon_ps < stop_ps ? time_ps + settings->beacon_ps : stop_ps};
        }
        if (all.next_ps > stop_ps) {
            simulation->outcome = SIMULATION_STOPPED;
            return (struct order){stop_ps, true, stop_ps, .is_stopped = true};
        }
        if (all.has_failed || all.next_ps >= LATEST_PS)
            return (struct order){time_ps, true, time_ps};
        time_ps = all.next_ps;
        if (round % ROUNDS_TO_A_PROGRESS == 0 && simulation->show_progress)
            simulation->show_progress(all.done / (simulation->totals[TALLY_SENDS] +
                                                  simulation->totals[TALLY_COMPUTATIONS]),
                                      "simulating");
    }
}

static struct order conduct(struct simulation *simulation)
{
    int count = simulation->shards->count;
    struct coordinator coordinator = {simulation,
                                      memory_new((size_t)count, sizeof *coordinator.views)};
    simulation->network =
        network_open(simulation->settings, &simulation->placement, &simulation->topology);
    struct order last = play(&coordinator);
    last.is_unsure = simulation->replay.takes_long_flows && simulation->outcome &&
                     (!text_equal(simulation->outcome, SIMULATION_ENDED) ||
                      simulation->network->unsure_ps > MOST_UNSURE * (double)last.time_ps);
    for (int shard = 1; shard < count; shard++) {
        ask(&coordinator, shard, last);
        array_free(&coordinator.views[shard].notices);
    }
    if (simulation->records)
        records_sample_devices(simulation->records, last.time_ps);
    network_halt(simulation->network, last.time_ps);
    free(coordinator.views);
    array_free(&coordinator.notices);
    array_free(&coordinator.sent);
    buffer_free(&coordinator.message);
    return last;
}

static struct order play_part(struct simulation *simulation)
{
    replay_begin(&simulation->replay);
    return simulation->shards->index ? serve(simulation) : conduct(simulation);
}

/* Prepares again, without long flows. The notes go to a scratch run, as the real one has them. */
static int prepare_exactly(struct simulation *simulation, struct error *err)
{
    struct run *run = simulation->run, scratch = {0};
    simulation_free(simulation);
    *simulation = (struct simulation){
        simulation->settings,    simulation->shards, simulation->traces, simulation->mapping_path,
        simulation->groups_path, &scratch,           .is_exact = true,   simulation->show_progress};
    int result = simulation_prepare(simulation, err);
    simulation->run = run;
    run_free(&scratch);
    return result;
}

int simulation_run(struct simulation *simulation, const char *records, const char *name,
                   struct error *err)
{
    const struct shards *shards = simulation->shards;
    if (records)
        simulation->records = records_open(simulation, records, name);
    struct order last = play_part(simulation);
    if (last.is_unsure && simulation->can_be_exact && (simulation->is_short || last.is_stopped)) {
        if (prepare_exactly(simulation, err) < 0)
            return -1;
        last = play_part(simulation);
    }
    if (last.is_unsure)
        simulation_doubt(simulation, DEGRADED_LONG_FLOWS_APPROXIMATE,
                         "long flows stand for the transfers of large collectives, which is exact "
                         "only if those have their links to themselves and come to their end");
    if (shards_agree(shards, records_result(simulation->records, err), err) < 0 ||
        shards_agree(shards,
                     shards->index || simulation->outcome
                         ? 0
                         : error_set(err, "the simulated time passes the limit of 53 days; check "
                                          "the bandwidth and the durations, or set RunTime"),
                     err) < 0)
        return -1;
    if (simulation->records)
        records_catch_up(simulation->records, last.stop_ps);
    replay_halt(&simulation->replay, last.time_ps);
    simulation_tabulate(simulation, last.time_ps);
    if (simulation->records)
        records_finish(simulation->records);
    return shards_agree(shards, records_result(simulation->records, err), err);
}

void simulation_note(struct simulation *simulation, const char *kind, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    *array_push(&simulation->run->pivot.sim_notes) =
        (struct sim_note_row){kind, pool_vprintf(&simulation->run->strings, format, args)};
    va_end(args);
}

void simulation_doubt(struct simulation *simulation, enum degradation_kind doubt,
                      const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *text = pool_vprintf(&simulation->strings, format, args);
    va_end(args);
    simulation_note(simulation, NOTE_NOTICE, "%s", text);
    run_degrade(simulation->run, doubt, "%s", text);
}

void simulation_free(struct simulation *simulation)
{
    records_free(simulation->records);
    network_close(simulation->network);
    replay_free(&simulation->replay);
    registry_free(&simulation->registry);
    planner_free(&simulation->planner);
    topology_free(&simulation->topology);
    placement_free(&simulation->placement);
    pool_free(&simulation->strings);
}
