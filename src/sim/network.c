#include "sim/network.h"

#include <math.h>

#include "base/memory.h"
#include "comm/picoseconds.h"
#include "sim/coflow.h"

#define CROWD 2000 /* with more flows in one solve, SharingTolerance applies */

/* Plain sends between two ranks queue up, as on one connection. In a scale-up group all their
 * transfers do, as its bandwidth is divided among peers. */
struct queue {
    struct queue_key {
        int32_t from, to;
        enum stage stage;
    } key;
    struct message *last;
};

/* Under PATTERN_ORDERED a transfer starts once the previous one to its receiver has left. Whichever
 * comes first, the transfer or that departure, leaves this entry for the other. */
struct turn {
    struct turn_key {
        uint64_t channel;
        int32_t to, tag;
    } key;
    struct message *waiting;
};

struct network *network_open(const struct sim_settings *settings, const struct placement *placement,
                             struct topology *topology)
{
    struct network *network = memory_new(1, sizeof *network);
    *network = (struct network){settings,
                                placement,
                                topology,
                                .sharing = {&network->events},
                                .links = MAP_OF(struct known_link),
                                .queues = MAP_OF(struct queue),
                                .turns = MAP_OF(struct turn),
                                .messages = SLAB_OF(struct message),
                                .link_slab = SLAB_OF(struct link)};
    network->last_paths = memory_new(LAST_PATHS, sizeof *network->last_paths);
    network->coflows = coflows_open();
    event_queue_init(&network->events);
    return network;
}

void network_close(struct network *network)
{
    if (!network)
        return;
    network_halt(network, network->now_ps);
    map_each (struct known_link, known, &network->links)
        array_free(&known->link->flows);
    event_queue_free(&network->events);
    sharing_free(&network->sharing);
    map_free(&network->links);
    map_free(&network->queues);
    map_free(&network->turns);
    coflows_close(network->coflows);
    slab_free(&network->messages);
    slab_free(&network->link_slab);
    array_free(&network->route.cables);
    array_free(&network->hops);
    free(network->last_paths);
    free(network);
}

void message_wait(struct network *network, struct message *message, enum stage stage,
                  int64_t span_ps)
{
    message->stage = stage;
    event_queue_schedule(&network->events, &message->flow.due, later_by(network->now_ps, span_ps));
}

void message_start_flow(struct network *network, struct message *message, struct link *const *links,
                        const float *weights, size_t count)
{
    message->began_ps = network->now_ps;
    if (!count || message->flow.bytes <= 0) {
        message_wait(network, message, message->stage, 0);
        return;
    }
    for (size_t i = 0; i < count; i++)
        if (links[i]->reserved_ps > network->now_ps)
            network->unsure_ps +=
                fmin((double)(links[i]->reserved_ps - network->now_ps),
                     message->flow.bytes * (weights ? weights[i] : 1) / links[i]->capacity);
    network->held_until_ps = 0;
    sharing_add(&network->sharing, &message->flow, links, weights, count);
}

static void start_on_network(struct network *network, struct message *message)
{
    struct link_path path = message_path(network, message);
    message->latency_ps = path.latency_ps;
    message_start_flow(network, message, path.links, NULL, path.count);
}

/* Among many flows, each that ends would change every rate a little. So the bandwidth that it frees
 * may lie idle for a small part of its duration, and one solve serves many ends. A new flow ends
 * that wait. */
static void end_flow(struct network *network, struct message *message)
{
    int64_t until_ps = network->now_ps + (int64_t)(network->settings->tolerance *
                                                   (double)(network->now_ps - message->began_ps));
    if (message->flow.hop_count &&
        (!network->sharing.changed.count || until_ps < network->held_until_ps))
        network->held_until_ps = message->flow.hops->link->crowd > CROWD ? until_ps : 0;

    sharing_remove(&network->sharing, &message->flow, 1);
    message->flow.hops = NULL;
    message->flow.hop_count = 0;
}

int64_t message_packet_ps(const struct network *network, const struct message *message)
{
    double packet = fmin(message->flow.bytes, (double)(network->settings->scale_up_payload +
                                                       network->settings->scale_up_header));
    return (int64_t)ceil(
        packet * PS_PER_S /
        placement_group(network->placement, message->transfer.envelope.from)->bandwidth);
}

static void serve(struct network *network, struct message *message)
{
    const struct envelope *envelope = &message->transfer.envelope;
    bool leaves = message->stage == STAGE_SCALE_UP_LEAVING;
    if (message->stage == STAGE_LEAVING_IN_QUEUE) {
        start_on_network(network, message);
        return;
    }
    if (leaves) {
        struct message *entering = message->partner = slab_take(&network->messages);
        *entering = (struct message){
            .flow = {.bytes = message->flow.bytes, .packets = message->flow.packets},
            .latency_ps = message->latency_ps,
            .transfer = message->transfer,
            .partner = message};
        message_wait(network, entering, STAGE_SCALE_UP_FIRST_PACKET,
                     message->latency_ps + message_packet_ps(network, message));
    }
    struct link *link = message->flow.bytes > 0
                            ? scale_up_link(network, leaves ? envelope->from : envelope->to, leaves)
                            : NULL;
    message_start_flow(network, message, &link, NULL, link != NULL);
}

static struct queue *queue_of(struct network *network, const struct message *message)
{
    const struct envelope *envelope = &message->transfer.envelope;
    return map_add(&network->queues,
                   &(struct queue_key){envelope->from, envelope->to, message->stage}, NULL);
}

static void enqueue(struct network *network, struct message *message, enum stage stage)
{
    message->stage = stage;
    struct queue *queue = queue_of(network, message);
    struct message *before = queue->last;
    queue->last = message;
    if (before)
        before->queued = message;
    else
        serve(network, message);
}

static void dequeue(struct network *network, struct message *message)
{
    end_flow(network, message);
    if (message->queued)
        serve(network, message->queued);
    else
        map_remove(&network->queues, queue_of(network, message));
}

struct load wire_load(const struct network *network, const struct transfer *transfer,
                      bool is_in_group)
{
    const struct sim_settings *settings = network->settings;
    int64_t header = is_in_group ? settings->scale_up_header : settings->header,
            payload = is_in_group ? settings->scale_up_payload : settings->payload,
            packets = transfer->bytes > payload ? (transfer->bytes + payload - 1) / payload : 1;
    return (struct load){((double)transfer->bytes + (double)packets * (double)header) /
                             (is_in_group ? transfer->overhead.scale_up_efficiency
                                          : transfer->overhead.card_efficiency),
                         (double)packets};
}

/* A synchronization barrier takes latency only: it must count in no statistic. An empty send, such
 * as a go-ahead, does not queue behind data. */
static void set_out(struct network *network, struct message *message)
{
    const struct envelope *envelope = &message->transfer.envelope;
    bool is_in_group = message->latency_ps >= 0;
    message->stage = STAGE_LEAVING;
    if (is_in_group && envelope->purpose == PURPOSE_SYNCHRONIZATION)
        message_start_flow(network, message, NULL, NULL, 0);
    else if (is_in_group)
        enqueue(network, message, STAGE_SCALE_UP_LEAVING);
    else if (envelope->purpose == PURPOSE_PLAIN && message->transfer.bytes)
        enqueue(network, message, STAGE_LEAVING_IN_QUEUE);
    else
        start_on_network(network, message);
}

/* Called twice for a key: with the message, and with NULL when the previous transfer has left. The
 * second call starts the message. */
static void meet_turn(struct network *network, struct turn_key key, struct message *message)
{
    bool added;
    struct turn *turn = map_add(&network->turns, &key, &added);
    if (added) {
        turn->waiting = message;
        return;
    }
    message = message ? message : turn->waiting;
    map_remove(&network->turns, turn);
    set_out(network, message);
}

static void pass_turn_on(struct network *network, const struct transfer *transfer)
{
    const struct envelope *envelope = &transfer->envelope;
    if (transfer->pattern == PATTERN_ORDERED && envelope->tag + 1 < transfer->coflow_size)
        meet_turn(network, (struct turn_key){envelope->channel, envelope->to, envelope->tag + 1},
                  NULL);
}

void network_send(struct network *network, const struct transfer *transfer)
{
    const struct envelope *envelope = &transfer->envelope;
    struct message *message = slab_take(&network->messages);
    *message = (struct message){
        .latency_ps = placement_latency_ps(network->placement, envelope->from, envelope->to),
        .transfer = *transfer};
    if (envelope->purpose != PURPOSE_SYNCHRONIZATION) {
        struct load load = wire_load(network, transfer, message->latency_ps >= 0);
        message->flow.bytes = load.bytes;
        message->flow.packets = load.packets;
    }
    if (transfer->pattern > PATTERN_ORDERED)
        coflow_join(network, message);
    else if (transfer->pattern == PATTERN_ORDERED && envelope->tag)
        meet_turn(network, (struct turn_key){envelope->channel, envelope->to, envelope->tag},
                  message);
    else if (transfer->overhead.delay_ps)
        message_wait(network, message, STAGE_LAUNCHING, transfer->overhead.delay_ps);
    else
        set_out(network, message);
}

static void arrive_when_whole(struct network *network, struct message *entering)
{
    int64_t span_ps = entering->earliest_ps - network->now_ps;
    entering->stage = STAGE_SCALE_UP_HELD;
    if (!entering->partner)
        message_wait(network, entering, STAGE_SCALE_UP_ARRIVING, span_ps > 0 ? span_ps : 0);
}

static void leave_in_group(struct network *network, struct message *message)
{
    struct message *entering = message->partner;
    entering->partner = NULL;
    entering->earliest_ps =
        later_by(network->now_ps, message->latency_ps + message_packet_ps(network, message));
    if (entering->stage == STAGE_SCALE_UP_HELD)
        arrive_when_whole(network, entering);
    dequeue(network, message);
    message_wait(network, message, STAGE_ACKNOWLEDGING, 2 * message->latency_ps);
}

static void move_on(struct network *network, struct message *message, notice_list *notices)
{
    struct notice notice = {NOTICE_LEFT, (uint32_t)notices->count, network->now_ps,
                            message->transfer};
    switch (message->stage) {
    case STAGE_LAUNCHING:
        set_out(network, message);
        return;
    case STAGE_COFLOW_LAUNCHING:
        coflow_start_pipeline(network, message);
        return;
    case STAGE_IN_COFLOW:
        end_flow(network, message);
        coflow_end_flow(network, message);
        return;
    case STAGE_LEAVING:
        end_flow(network, message);
        message_wait(network, message, STAGE_ARRIVING, message->latency_ps);
        break;
    case STAGE_LEAVING_IN_QUEUE:
        dequeue(network, message);
        message_wait(network, message, STAGE_ARRIVING, message->latency_ps);
        break;
    case STAGE_ARRIVING:
        notice.kind = NOTICE_ARRIVED;
        notice.settled_ps = later_by(network->now_ps, message->latency_ps);
        message_wait(network, message, STAGE_ACKNOWLEDGING, message->latency_ps);
        break;
    case STAGE_SCALE_UP_LEAVING:
        leave_in_group(network, message);
        break;
    case STAGE_SCALE_UP_FIRST_PACKET:
        enqueue(network, message, STAGE_SCALE_UP_ENTERING);
        return;
    case STAGE_SCALE_UP_ENTERING:
        dequeue(network, message);
        arrive_when_whole(network, message);
        return;
    default:
        notice.kind = message->stage == STAGE_ACKNOWLEDGING ? NOTICE_ACKNOWLEDGED : NOTICE_ARRIVED;
        slab_return(&network->messages, message);
    }
    *array_push(notices) = notice;
    if (notice.kind == NOTICE_LEFT)
        pass_turn_on(network, &notice.transfer);
}

/* Rates are not solved for while more events are due at this instant. */
int64_t network_next(struct network *network)
{
    int64_t next_ps = event_queue_next_ps(&network->events);
    if (next_ps == network->now_ps)
        return next_ps;
    if (network->held_until_ps > network->now_ps)
        return next_ps < network->held_until_ps ? next_ps : network->held_until_ps;
    network->held_until_ps = 0;
    sharing_solve(&network->sharing, network->now_ps);
    return event_queue_next_ps(&network->events);
}

void network_advance(struct network *network, int64_t time_ps, notice_list *notices)
{
    network->now_ps = time_ps;
    for (struct sim_event *due; (due = event_queue_pop(&network->events, time_ps));)
        move_on(network, OWNER_OF(due, struct message, flow.due), notices);
}

void network_halt(struct network *network, int64_t time_ps)
{
    sharing_solve(&network->sharing, network->now_ps);
    network->now_ps = time_ps;
    map_each (struct known_link, known, &network->links) {
        while (known->link->flows.count) {
            struct flow *flow = known->link->flows.items->flow;
            sharing_remove(&network->sharing, flow, flow_progress(flow, time_ps));
        }
    }
    sharing_solve(&network->sharing, time_ps);
}
