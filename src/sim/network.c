#include "sim/network.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "comm/workload.h"
#include "sim/cohort.h"

#define CROWD 2000 /* flows that are solved together */

/* Plain sends of one pair take turns, as on one connection. So do all of its transfers in a
 * scale-up group, whose bandwidth is divided among peers. */
struct queue {
    struct queue_key {
        int32_t from, to;
        enum stage stage;
    } key;
    struct passage *last;
};

/* A transfer that waits for its turn at the receiver, or else a turn that waits for its transfer.
 */
struct turn {
    struct turn_key {
        uint64_t channel;
        int32_t to, tag;
    } key;
    struct passage *waiting;
};

struct network *network_open(const struct sim_settings *settings, const struct placement *placement,
                             struct topology *topology)
{
    struct network *network = memory_new(1, sizeof *network);
    *network = (struct network){settings,
                                placement,
                                topology,
                                .sharing = {&network->agenda},
                                .links = MAP_OF(struct known_link),
                                .queues = MAP_OF(struct queue),
                                .turns = MAP_OF(struct turn),
                                .passages = SLAB_OF(struct passage),
                                .link_slab = SLAB_OF(struct link)};
    network->last_paths = memory_new(LAST_PATHS, sizeof *network->last_paths);
    network->cohorts = cohorts_open();
    agenda_init(&network->agenda);
    return network;
}

void network_close(struct network *network)
{
    if (!network)
        return;
    network_halt(network, network->now_ps);
    map_each (struct known_link, known, &network->links)
        array_free(&known->link->flows);
    agenda_free(&network->agenda);
    sharing_free(&network->sharing);
    map_free(&network->links);
    map_free(&network->queues);
    map_free(&network->turns);
    cohorts_close(network->cohorts);
    slab_free(&network->passages);
    slab_free(&network->link_slab);
    array_free(&network->route.cables);
    array_free(&network->path);
    free(network->last_paths);
    free(network);
}

void passage_wait(struct network *network, struct passage *passage, enum stage stage,
                  int64_t span_ps)
{
    passage->stage = stage;
    agenda_set(&network->agenda, &passage->flow.due, later_by(network->now_ps, span_ps));
}

void passage_flow(struct network *network, struct passage *passage, struct link *const *links,
                  const float *weights, size_t count)
{
    passage->began_ps = network->now_ps;
    if (!count || passage->flow.bytes <= 0) {
        passage_wait(network, passage, passage->stage, 0);
        return;
    }
    for (size_t i = 0; i < count; i++)
        if (links[i]->reserved_ps > network->now_ps)
            network->unsure_ps +=
                fmin((double)(links[i]->reserved_ps - network->now_ps),
                     passage->flow.bytes * (weights ? weights[i] : 1) / links[i]->capacity);
    network->held_until_ps = 0;
    sharing_add(&network->sharing, &passage->flow, links, weights, count);
}

static void start_on_network(struct network *network, struct passage *passage)
{
    struct way way = way_of(network, passage);
    passage->latency_ps = way.latency_ps;
    passage_flow(network, passage, way.links, NULL, way.count);
}

/* In a crowd each departure would change every rate a little. What it frees may lie idle for a
 * small part of its own duration, so that many are solved for at once. A new flow ends that wait.
 */
static void end_flow(struct network *network, struct passage *passage)
{
    int64_t until_ps = network->now_ps + (int64_t)(network->settings->tolerance *
                                                   (double)(network->now_ps - passage->began_ps));
    if (passage->flow.hop_count &&
        (!network->sharing.changed.count || until_ps < network->held_until_ps))
        network->held_until_ps = passage->flow.hops->link->crowd > CROWD ? until_ps : 0;

    sharing_remove(&network->sharing, &passage->flow, 1);
    passage->flow.hops = NULL;
    passage->flow.hop_count = 0;
}

int64_t passage_packet_ps(const struct network *network, const struct passage *passage)
{
    double packet = fmin(passage->flow.bytes, (double)(network->settings->scale_up_payload +
                                                       network->settings->scale_up_header));
    return (int64_t)ceil(
        packet * PS_PER_S /
        placement_group(network->placement, passage->transfer.envelope.from)->bandwidth);
}

static void serve(struct network *network, struct passage *passage)
{
    const struct envelope *envelope = &passage->transfer.envelope;
    bool leaves = passage->stage == STAGE_SCALE_UP_LEAVING;
    if (passage->stage == STAGE_LEAVING_IN_QUEUE) {
        start_on_network(network, passage);
        return;
    }
    if (leaves) {
        struct passage *entering = passage->partner = slab_take(&network->passages);
        *entering = (struct passage){
            .flow = {.bytes = passage->flow.bytes, .packets = passage->flow.packets},
            .latency_ps = passage->latency_ps,
            .transfer = passage->transfer,
            .partner = passage};
        passage_wait(network, entering, STAGE_SCALE_UP_FIRST_PACKET,
                     passage->latency_ps + passage_packet_ps(network, passage));
    }
    struct link *link = passage->flow.bytes > 0
                            ? scale_up_link(network, leaves ? envelope->from : envelope->to, leaves)
                            : NULL;
    passage_flow(network, passage, &link, NULL, link != NULL);
}

static struct queue *queue_of(struct network *network, const struct passage *passage)
{
    const struct envelope *envelope = &passage->transfer.envelope;
    return map_add(&network->queues,
                   &(struct queue_key){envelope->from, envelope->to, passage->stage}, NULL);
}

static void enqueue(struct network *network, struct passage *passage, enum stage stage)
{
    passage->stage = stage;
    struct queue *queue = queue_of(network, passage);
    struct passage *before = queue->last;
    queue->last = passage;
    if (before)
        before->queued = passage;
    else
        serve(network, passage);
}

static void dequeue(struct network *network, struct passage *passage)
{
    end_flow(network, passage);
    if (passage->queued)
        serve(network, passage->queued);
    else
        map_remove(&network->queues, queue_of(network, passage));
}

struct load wire_load(const struct network *network, const struct transfer *transfer,
                      bool is_in_group)
{
    const struct sim_settings *settings = network->settings;
    int64_t header = is_in_group ? settings->scale_up_header : settings->header,
            payload = is_in_group ? settings->scale_up_payload : settings->payload,
            packets = transfer->bytes > payload ? (transfer->bytes + payload - 1) / payload : 1;
    return (struct load){
        ((double)transfer->bytes + (double)packets * (double)header) /
            (is_in_group ? transfer->toll.scale_up_efficiency : transfer->toll.card_efficiency),
        (double)packets};
}

/* A synchronization barrier takes latency only: it must count in no statistic. An empty send, such
 * as a go-ahead, does not queue behind data. */
static void set_out(struct network *network, struct passage *passage)
{
    const struct envelope *envelope = &passage->transfer.envelope;
    bool is_in_group = passage->latency_ps >= 0;
    passage->stage = STAGE_LEAVING;
    if (is_in_group && envelope->purpose == PURPOSE_SYNCHRONIZATION)
        passage_flow(network, passage, NULL, NULL, 0);
    else if (is_in_group)
        enqueue(network, passage, STAGE_SCALE_UP_LEAVING);
    else if (envelope->purpose == PURPOSE_PLAIN && passage->transfer.bytes)
        enqueue(network, passage, STAGE_LEAVING_IN_QUEUE);
    else
        start_on_network(network, passage);
}

/* Called once by a transfer, and once, with NULL, when the one before it has left. */
static void meet_turn(struct network *network, struct turn_key key, struct passage *passage)
{
    bool added;
    struct turn *turn = map_add(&network->turns, &key, &added);
    if (added) {
        turn->waiting = passage;
        return;
    }
    passage = passage ? passage : turn->waiting;
    map_remove(&network->turns, turn);
    set_out(network, passage);
}

static void pass_turn_on(struct network *network, const struct transfer *transfer)
{
    const struct envelope *envelope = &transfer->envelope;
    if (transfer->bond == BOND_TURNS && envelope->tag + 1 < transfer->cohort)
        meet_turn(network, (struct turn_key){envelope->channel, envelope->to, envelope->tag + 1},
                  NULL);
}

void network_send(struct network *network, const struct transfer *transfer)
{
    const struct envelope *envelope = &transfer->envelope;
    struct passage *passage = slab_take(&network->passages);
    *passage = (struct passage){
        .latency_ps = placement_latency_ps(network->placement, envelope->from, envelope->to),
        .transfer = *transfer};
    if (envelope->purpose != PURPOSE_SYNCHRONIZATION) {
        struct load load = wire_load(network, transfer, passage->latency_ps >= 0);
        passage->flow.bytes = load.bytes;
        passage->flow.packets = load.packets;
    }
    if (transfer->bond > BOND_TURNS)
        cohort_join(network, passage);
    else if (transfer->bond == BOND_TURNS && envelope->tag)
        meet_turn(network, (struct turn_key){envelope->channel, envelope->to, envelope->tag},
                  passage);
    else if (transfer->toll.delay_ps)
        passage_wait(network, passage, STAGE_LAUNCHING, transfer->toll.delay_ps);
    else
        set_out(network, passage);
}

static void arrive_when_whole(struct network *network, struct passage *entering)
{
    int64_t span_ps = entering->earliest_ps - network->now_ps;
    entering->stage = STAGE_SCALE_UP_HELD;
    if (!entering->partner)
        passage_wait(network, entering, STAGE_SCALE_UP_ARRIVING, span_ps > 0 ? span_ps : 0);
}

static void leave_in_group(struct network *network, struct passage *passage)
{
    struct passage *entering = passage->partner;
    entering->partner = NULL;
    entering->earliest_ps =
        later_by(network->now_ps, passage->latency_ps + passage_packet_ps(network, passage));
    if (entering->stage == STAGE_SCALE_UP_HELD)
        arrive_when_whole(network, entering);
    dequeue(network, passage);
    passage_wait(network, passage, STAGE_ACKNOWLEDGING, 2 * passage->latency_ps);
}

static void move_on(struct network *network, struct passage *passage, notice_list *notices)
{
    struct notice notice = {NOTICE_LEFT, (uint32_t)notices->count, network->now_ps,
                            passage->transfer};
    switch (passage->stage) {
    case STAGE_LAUNCHING:
        set_out(network, passage);
        return;
    case STAGE_COHORT_LAUNCHING:
        cohort_start_pipeline(network, passage);
        return;
    case STAGE_IN_COHORT:
        end_flow(network, passage);
        cohort_end_flow(network, passage);
        return;
    case STAGE_LEAVING:
    case STAGE_LEAVING_IN_QUEUE:
        (passage->stage == STAGE_LEAVING ? end_flow : dequeue)(network, passage);
        passage_wait(network, passage, STAGE_ARRIVING, passage->latency_ps);
        break;
    case STAGE_ARRIVING:
        notice.kind = NOTICE_ARRIVED;
        notice.settled_ps = later_by(network->now_ps, passage->latency_ps);
        passage_wait(network, passage, STAGE_ACKNOWLEDGING, passage->latency_ps);
        break;
    case STAGE_SCALE_UP_LEAVING:
        leave_in_group(network, passage);
        break;
    case STAGE_SCALE_UP_FIRST_PACKET:
        enqueue(network, passage, STAGE_SCALE_UP_ENTERING);
        return;
    case STAGE_SCALE_UP_ENTERING:
        dequeue(network, passage);
        arrive_when_whole(network, passage);
        return;
    default:
        notice.kind = passage->stage == STAGE_ACKNOWLEDGING ? NOTICE_ACKNOWLEDGED : NOTICE_ARRIVED;
        slab_return(&network->passages, passage);
    }
    *array_push(notices) = notice;
    if (notice.kind == NOTICE_LEFT)
        pass_turn_on(network, &notice.transfer);
}

/* While more happens at this instant, the rates can wait. */
int64_t network_next(struct network *network)
{
    int64_t next_ps = agenda_next(&network->agenda);
    if (next_ps == network->now_ps)
        return next_ps;
    if (network->held_until_ps > network->now_ps)
        return next_ps < network->held_until_ps ? next_ps : network->held_until_ps;
    network->held_until_ps = 0;
    sharing_solve(&network->sharing, network->now_ps);
    return agenda_next(&network->agenda);
}

void network_advance(struct network *network, int64_t time_ps, notice_list *notices)
{
    network->now_ps = time_ps;
    for (struct appointment *due; (due = agenda_take(&network->agenda, time_ps));)
        move_on(network, OWNER_OF(due, struct passage, flow.due), notices);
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
