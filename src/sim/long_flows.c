/* A long flow stands for many transfers of a ring or a mesh. Their times are computed as if the
 * collective had its links to itself, and flows at the mean rate then occupy those links until the
 * first member ends. Delays by other traffic are added to the times, and any doubt about the times
 * is added to the network's `unsure_ps`. */
#include <math.h>

#include "base/memory.h"
#include "comm/picoseconds.h"
#include "sim/coflow.h"
#include "sim/ring_times.h"

#define NEGLIGIBLE 0.007 /* as a share of the coflow's duration */

/* The traffic that a coflow puts on one link. */
struct demand {
    struct link *link;
    double bytes;
    size_t flows;
    double since_ps; /* when the last of its flows starts */
    double left;     /* the bytes still to be carried at `since_ps` */
    double offer;    /* the sum of the rates at which the senders can send */
    double done_ps;
    double relief_ps; /* the most that it ends sooner, as fuller links hold some flows back */
};

struct estimate {
    struct network *network;
    struct coflow *coflow;
    ARRAY(struct demand) demands;
    double overlap_ps; /* how long other traffic overlaps with the coflow on its links */
    double span_ps;    /* how long its flows last */
};

static int64_t whole_ps(double time_ps)
{
    return time_ps < (double)LATEST_PS ? llround(time_ps) : LATEST_PS;
}

static struct demand *demand_of(const struct estimate *estimate, const struct link *link)
{
    return &estimate->demands.items[link->demand - 1];
}

/* The flows that share a link must be added in the order of their starts. */
static void add_demand(struct estimate *estimate, const struct link_path *path, double bytes,
                       double offer, int64_t start_ps)
{
    for (size_t i = 0; i < path->count; i++) {
        struct link *link = path->links[i];
        if (!link->demand) {
            double used_ps = link->flows.count ? INFINITY
                             : link->is_busy   ? (double)estimate->network->now_ps
                                               : (double)link->since_ps;
            estimate->overlap_ps = fmax(
                estimate->overlap_ps, fmax(used_ps, (double)link->reserved_ps) - (double)start_ps);
            *array_push(&estimate->demands) = (struct demand){link};
            link->demand = (uint32_t)estimate->demands.count;
        }
        struct demand *demand = demand_of(estimate, link);
        demand->bytes += bytes;
        demand->flows++;
        demand->left = bytes + fmax(0, demand->left - fmin(link->capacity, demand->offer) *
                                                          ((double)start_ps - demand->since_ps));
        demand->offer += offer;
        demand->since_ps = (double)start_ps;
        demand->done_ps = demand->since_ps + demand->left / link->capacity;
    }
}

static void set_due(struct estimate *estimate, double due_ps)
{
    estimate->coflow->due_ps = whole_ps(due_ps);
    estimate->span_ps = fmax(1, (double)(whole_ps(due_ps) - estimate->network->now_ps));
}

/* Starts a flow that lasts `span_ps`, by adding to `links` a virtual link of the right capacity.
 * `least_ps` is the time that all its bytes need; bytes that early members sent before the last one
 * joined are taken off. */
static void start_paced(struct estimate *estimate, struct message *message, link_list *links,
                        const float *weights, double least_ps)
{
    struct network *network = estimate->network;
    struct coflow *coflow = estimate->coflow;
    size_t number = coflow->flowing;
    coflow_wait_for(coflow, message);
    if (number == coflow->paces.count) {
        struct link *pace = *array_push(&coflow->paces) = slab_take(&network->link_slab);
        *pace = (struct link){.layer = &network->coflows->paces};
    }
    if (!links->count) {
        message_wait(network, message, message->stage, whole_ps(estimate->span_ps));
        return;
    }
    double left = message->flow.bytes * fmin(1, estimate->span_ps / least_ps);
    (*array_push(links) = coflow->paces.items[number])->capacity = left / estimate->span_ps;
    message_start_flow(network, message, links->items, weights, links->count);
    message->flow.left = left;
}

static void conclude(struct estimate *estimate)
{
    array_each (demand, &estimate->demands) {
        struct link *link = demand->link;
        link->demand = 0;
        link->most_flows = demand->flows > link->most_flows ? demand->flows : link->most_flows;
        link->reserved_ps = whole_ps(fmax(demand->done_ps, (double)link->reserved_ps));
    }
    if (estimate->overlap_ps > NEGLIGIBLE * estimate->span_ps)
        estimate->network->unsure_ps +=
            isinf(estimate->overlap_ps) ? estimate->span_ps : estimate->overlap_ps;
    array_free(&estimate->demands);
}

/* Members whose paths share a link are assumed to send at the same time, though they may not. */
static struct ring_member describe_member(struct estimate *estimate, struct message *message)
{
    struct link_path path = message_path(estimate->network, message);
    double sending_ps = 0, alone_ps = 0;
    for (size_t i = 0; i < path.count; i++) {
        sending_ps =
            fmax(sending_ps, demand_of(estimate, path.links[i])->bytes / path.links[i]->capacity);
        alone_ps = fmax(alone_ps, message->flow.bytes / path.links[i]->capacity);
    }
    if (sending_ps > alone_ps + 1)
        estimate->overlap_ps = INFINITY;
    message->latency_ps =
        path.latency_ps + (path.is_in_group ? message_packet_ps(estimate->network, message) : 0);
    return (struct ring_member){(double)message->transfer.start_ps, ceil(sending_ps - 1e-6),
                                (double)message->latency_ps};
}

void long_flows_of_ring(struct network *network, struct coflow *coflow)
{
    struct estimate estimate = {network, coflow};
    int32_t members = (int32_t)coflow->members.count, steps = coflow->own.transfer.count;
    struct ring_member *ring = memory_new((size_t)members, sizeof *ring);
    link_list links = {0};
    array_each (member, &coflow->members) {
        struct link_path path = message_path(network, *member);
        add_demand(&estimate, &path, (*member)->flow.bytes, INFINITY, (*member)->transfer.start_ps);
    }
    array_each (member, &coflow->members)
        ring[(*member)->transfer.envelope.tag] = describe_member(&estimate, *member);
    ring_times(ring, members, steps);
    double first_end_ps = INFINITY;
    for (int32_t place = 0, before = members - 1; place < members; before = place++)
        first_end_ps =
            fmin(first_end_ps, fmax(ring[place].left, ring[before].left + ring[before].latency));
    set_due(&estimate, first_end_ps);
    array_each (member, &coflow->members) {
        struct message *message = *member;
        const struct ring_member *own = &ring[message->transfer.envelope.tag];
        struct link_path path = message_path(network, message);
        for (links.count = 0; links.count < path.count;) {
            struct link *link = path.links[links.count];
            *array_push(&links) = link;
            demand_of(&estimate, link)->done_ps =
                fmax(demand_of(&estimate, link)->done_ps, own->left);
        }
        message->earliest_ps = whole_ps(own->left);
        message->flow.bytes *= steps;
        message->flow.packets *= steps;
        start_paced(&estimate, message, &links, NULL, own->sending * steps);
    }
    conclude(&estimate);
    array_free(&links);
    free(ring);
}

static int64_t mesh_start_ps(const struct message *message)
{
    return message->transfer.start_ps + message->transfer.overhead.delay_ps;
}

static struct link_path path_in_mesh(struct network *network, const struct message *sender,
                                     const struct message *receiver)
{
    return path_between(network, sender, sender->transfer.envelope.from,
                        receiver->transfer.envelope.from);
}

static void add_mesh_demands(struct estimate *estimate)
{
    struct network *network = estimate->network;
    const struct coflow *coflow = estimate->coflow;
    const struct transfer *any = &coflow->own.transfer;
    double bytes[] = {wire_load(network, any, false).bytes, wire_load(network, any, true).bytes};
    /* The part of a card's rate that one transfer gets. */
    double share = fmin(1, topology_ports(network->topology) / (double)any->count);
    array_each (sender, &coflow->members) {
        array_each (receiver, &coflow->members) {
            struct link_path path = path_in_mesh(network, *sender, *receiver);
            if (path.count)
                add_demand(estimate, &path, bytes[path.is_in_group],
                           path.links[0]->capacity * (path.is_in_group ? 1 : share),
                           mesh_start_ps(*sender));
        }
    }
}

/* If the members start together, the fullest link is busy until all have ended. Otherwise the end
 * has two bounds: no sooner than any link can be done, and no later than if all senders on a link
 * had started with its last. Returns what to add to the lower bound. */
static double bound_mesh(const struct estimate *estimate, double first_start_ps)
{
    double soonest_ps = 0, latest_ps = 0;
    array_each (demand, &estimate->demands) {
        soonest_ps = fmax(soonest_ps, demand->done_ps);
        latest_ps = fmax(latest_ps, demand->since_ps + demand->bytes / demand->link->capacity);
    }
    double half_gap_ps = (latest_ps - soonest_ps) / 2;
    if (half_gap_ps <= NEGLIGIBLE * (soonest_ps - first_start_ps))
        return half_gap_ps;
    estimate->network->unsure_ps += 2 * half_gap_ps;
    return 0;
}

struct mesh_end {
    double time_ps;
    const struct demand *cause;
};

/* A transfer ends when the fullest link on its path is done, which leaves room on its other
 * links. */
static struct mesh_end end_on_path(struct estimate *estimate, const struct link_path *path)
{
    struct mesh_end end = {0};
    for (size_t hop = 0; hop < path->count; hop++) {
        const struct demand *demand = demand_of(estimate, path->links[hop]);
        end = demand->done_ps > end.time_ps ? (struct mesh_end){demand->done_ps, demand} : end;
    }
    for (size_t hop = 0; hop < path->count; hop++) {
        struct demand *demand = demand_of(estimate, path->links[hop]);
        double own_ps = demand->bytes / demand->link->capacity,
               longer_ps = end.time_ps - demand->done_ps;
        demand->relief_ps += own_ps / (double)demand->flows * longer_ps / (own_ps + longer_ps);
    }
    return end;
}

static void time_mesh(struct estimate *estimate)
{
    struct coflow *coflow = estimate->coflow;
    struct message **members = coflow->members.items;
    size_t count = coflow->members.count;
    struct mesh_end *ends = memory_new(count, sizeof *ends);
    double start_ps = INFINITY, first_ps = INFINITY, last_ps = 0, relief_ps = 0;
    for (size_t i = 0; i < count; i++) {
        start_ps = fmin(start_ps, (double)members[i]->transfer.start_ps);
        for (size_t j = 0; j < count; j++) {
            struct link_path path = path_in_mesh(estimate->network, members[i], members[j]);
            struct mesh_end end = end_on_path(estimate, &path);
            ends[i] = end.time_ps > ends[i].time_ps ? end : ends[i];
            end.time_ps += (double)path.latency_ps;
            ends[j] = end.time_ps > ends[j].time_ps ? end : ends[j];
            if (path.latency_ps > members[i]->latency_ps)
                members[i]->latency_ps = path.latency_ps;
        }
    }
    double added_ps = bound_mesh(estimate, start_ps);
    for (size_t i = 0; i < count; i++) {
        members[i]->earliest_ps = whole_ps(ends[i].time_ps + added_ps) - members[i]->latency_ps;
        first_ps = fmin(first_ps, (double)members[i]->earliest_ps);
        last_ps = fmax(last_ps, (double)members[i]->earliest_ps);
        relief_ps = fmax(relief_ps, ends[i].cause ? ends[i].cause->relief_ps : 0);
    }
    if (relief_ps > NEGLIGIBLE / 2 * (last_ps - start_ps))
        estimate->network->unsure_ps += relief_ps;
    array_each (demand, &estimate->demands)
        demand->done_ps = last_ps;
    set_due(estimate, first_ps);
    free(ends);
}

/* A mesh is one flow, whose weight on each link is that of all the transfers there. */
void long_flow_of_mesh(struct network *network, struct coflow *coflow)
{
    struct estimate estimate = {network, coflow};
    struct load unit = wire_load(network, &coflow->own.transfer, false);
    link_list links = {0};
    ARRAY(float) weights = {0};
    double least_ps = 0;
    add_mesh_demands(&estimate);
    time_mesh(&estimate);
    array_each (demand, &estimate.demands) {
        *array_push(&links) = demand->link;
        *array_push(&weights) = (float)(demand->bytes / unit.bytes);
        least_ps = fmax(least_ps, demand->bytes / demand->link->capacity);
    }
    *array_push(&weights) = 1; /* for the virtual link that start_paced adds */
    coflow->own.flow = (struct flow){.bytes = unit.bytes, .packets = unit.packets};
    start_paced(&estimate, &coflow->own, &links, weights.items, least_ps);
    conclude(&estimate);
    array_free(&links);
    array_free(&weights);
}
