/* The times of a ring or a mesh, worked out for links that it has to itself. Flows at the mean rate
 * then hold those links until the first member ends. What other traffic takes from them is added to
 * the times, and whatever makes those unsure counts in the network's `unsure_ps`. */
#include <math.h>

#include "base/memory.h"
#include "comm/workload.h"
#include "sim/cohort.h"
#include "sim/ring_times.h"

#define NEGLIGIBLE 0.007 /* of a cohort's own time */

/* What a cohort puts on one link. */
struct burden {
    struct link *link;
    double bytes;
    size_t flows;
    double since_ps;    /* the last start */
    double left, offer; /* of the bytes then, and the rate at which their senders give them */
    double done_ps;
    double relief_ps; /* the most that it gains, as fuller links hold some of its flows back */
};

struct reckoning {
    struct network *network;
    struct cohort *cohort;
    ARRAY(struct burden) burdens;
    double overlap_ps; /* for so long its links had other traffic */
    double span_ps;    /* of its flows */
};

static int64_t whole_ps(double time_ps)
{
    return time_ps < (double)LATEST_PS ? llround(time_ps) : LATEST_PS;
}

static struct burden *burden_of(const struct reckoning *reckoning, const struct link *link)
{
    return &reckoning->burdens.items[link->tally - 1];
}

/* Those that use a link must come in the order of their starts. */
static void add_burden(struct reckoning *reckoning, const struct way *way, double bytes,
                       double offer, int64_t start_ps)
{
    for (size_t i = 0; i < way->count; i++) {
        struct link *link = way->links[i];
        if (!link->tally) {
            double used_ps = link->flows.count ? INFINITY
                             : link->is_busy   ? (double)reckoning->network->now_ps
                                               : (double)link->since_ps;
            reckoning->overlap_ps = fmax(
                reckoning->overlap_ps, fmax(used_ps, (double)link->reserved_ps) - (double)start_ps);
            *array_push(&reckoning->burdens) = (struct burden){link};
            link->tally = (uint32_t)reckoning->burdens.count;
        }
        struct burden *burden = burden_of(reckoning, link);
        burden->bytes += bytes;
        burden->flows++;
        burden->left = bytes + fmax(0, burden->left - fmin(link->capacity, burden->offer) *
                                                          ((double)start_ps - burden->since_ps));
        burden->offer += offer;
        burden->since_ps = (double)start_ps;
        burden->done_ps = burden->since_ps + burden->left / link->capacity;
    }
}

static void set_due(struct reckoning *reckoning, double due_ps)
{
    reckoning->cohort->due_ps = whole_ps(due_ps);
    reckoning->span_ps = fmax(1, (double)(whole_ps(due_ps) - reckoning->network->now_ps));
}

/* `least_ps` is the time that its bytes need. What early members have sent before the last one came
 * is not left to do. Adds a pace to the links. */
static void start_paced(struct reckoning *reckoning, struct passage *passage, link_list *links,
                        const float *weights, double least_ps)
{
    struct network *network = reckoning->network;
    struct cohort *cohort = reckoning->cohort;
    size_t number = cohort->flowing;
    cohort_count_on(cohort, passage);
    if (number == cohort->paces.count) {
        struct link *new = *array_push(&cohort->paces) = slab_take(&network->link_slab);
        *new = (struct link){.layer = &network->cohorts->paces};
    }
    if (!links->count) {
        passage_wait(network, passage, passage->stage, whole_ps(reckoning->span_ps));
        return;
    }
    double left = passage->flow.bytes * fmin(1, reckoning->span_ps / least_ps);
    (*array_push(links) = cohort->paces.items[number])->capacity = left / reckoning->span_ps;
    passage_flow(network, passage, links->items, weights, links->count);
    passage->flow.left = left;
}

static void conclude(struct reckoning *reckoning)
{
    array_each (burden, &reckoning->burdens) {
        struct link *link = burden->link;
        link->tally = 0;
        link->most_flows = burden->flows > link->most_flows ? burden->flows : link->most_flows;
        link->reserved_ps = whole_ps(fmax(burden->done_ps, (double)link->reserved_ps));
    }
    if (reckoning->overlap_ps > NEGLIGIBLE * reckoning->span_ps)
        reckoning->network->unsure_ps +=
            isinf(reckoning->overlap_ps) ? reckoning->span_ps : reckoning->overlap_ps;
    array_free(&reckoning->burdens);
}

/* Members whose ways cross are taken to send at the same time, which they may not. */
static struct ring_member describe_member(struct reckoning *reckoning, struct passage *passage)
{
    struct way way = way_of(reckoning->network, passage);
    double sending_ps = 0, alone_ps = 0;
    for (size_t i = 0; i < way.count; i++) {
        sending_ps =
            fmax(sending_ps, burden_of(reckoning, way.links[i])->bytes / way.links[i]->capacity);
        alone_ps = fmax(alone_ps, passage->flow.bytes / way.links[i]->capacity);
    }
    if (sending_ps > alone_ps + 1)
        reckoning->overlap_ps = INFINITY;
    passage->latency_ps =
        way.latency_ps + (way.is_in_group ? passage_packet_ps(reckoning->network, passage) : 0);
    return (struct ring_member){(double)passage->transfer.start_ps, ceil(sending_ps - 1e-6),
                                (double)passage->latency_ps};
}

void long_flows_of_ring(struct network *network, struct cohort *cohort)
{
    struct reckoning reckoning = {network, cohort};
    int32_t members = (int32_t)cohort->members.count, steps = cohort->own.transfer.count;
    struct ring_member *ring = memory_new((size_t)members, sizeof *ring);
    link_list links = {0};
    array_each (member, &cohort->members) {
        struct way way = way_of(network, *member);
        add_burden(&reckoning, &way, (*member)->flow.bytes, INFINITY, (*member)->transfer.start_ps);
    }
    array_each (member, &cohort->members)
        ring[(*member)->transfer.envelope.tag] = describe_member(&reckoning, *member);
    ring_times(ring, members, steps);
    double first_end_ps = INFINITY;
    for (int32_t place = 0, before = members - 1; place < members; before = place++)
        first_end_ps =
            fmin(first_end_ps, fmax(ring[place].left, ring[before].left + ring[before].latency));
    set_due(&reckoning, first_end_ps);
    array_each (member, &cohort->members) {
        struct passage *passage = *member;
        const struct ring_member *own = &ring[passage->transfer.envelope.tag];
        struct way way = way_of(network, passage);
        for (links.count = 0; links.count < way.count;) {
            struct link *link = way.links[links.count];
            *array_push(&links) = link;
            burden_of(&reckoning, link)->done_ps =
                fmax(burden_of(&reckoning, link)->done_ps, own->left);
        }
        passage->earliest_ps = whole_ps(own->left);
        passage->flow.bytes *= steps;
        passage->flow.packets *= steps;
        start_paced(&reckoning, passage, &links, NULL, own->sending * steps);
    }
    conclude(&reckoning);
    array_free(&links);
    free(ring);
}

static int64_t mesh_start_ps(const struct passage *passage)
{
    return passage->transfer.start_ps + passage->transfer.toll.delay_ps;
}

static struct way way_in_mesh(struct network *network, const struct passage *sender,
                              const struct passage *receiver)
{
    return way_between(network, sender, sender->transfer.envelope.from,
                       receiver->transfer.envelope.from);
}

static void burden_mesh(struct reckoning *reckoning)
{
    struct network *network = reckoning->network;
    const struct cohort *cohort = reckoning->cohort;
    const struct transfer *any = &cohort->own.transfer;
    double bytes[] = {wire_load(network, any, false).bytes, wire_load(network, any, true).bytes},
           share = fmin(1, topology_ports(network->topology) / (double)any->count); /* of a card */
    array_each (sender, &cohort->members) {
        array_each (receiver, &cohort->members) {
            struct way way = way_in_mesh(network, *sender, *receiver);
            if (way.count)
                add_burden(reckoning, &way, bytes[way.is_in_group],
                           way.links[0]->capacity * (way.is_in_group ? 1 : share),
                           mesh_start_ps(*sender));
        }
    }
}

/* If the members start together, the fullest link is busy until all have ended. Else the end is no
 * sooner than any link can be done, and no later than if all that use it had started with the last.
 * Returns what to add to the former. */
static double bound_mesh(const struct reckoning *reckoning, double first_start_ps)
{
    double soonest_ps = 0, latest_ps = 0;
    array_each (burden, &reckoning->burdens) {
        soonest_ps = fmax(soonest_ps, burden->done_ps);
        latest_ps = fmax(latest_ps, burden->since_ps + burden->bytes / burden->link->capacity);
    }
    double half_gap_ps = (latest_ps - soonest_ps) / 2;
    if (half_gap_ps <= NEGLIGIBLE * (soonest_ps - first_start_ps))
        return half_gap_ps;
    reckoning->network->unsure_ps += 2 * half_gap_ps;
    return 0;
}

struct mesh_end {
    double time_ps;
    const struct burden *cause;
};

/* A transfer ends with the work of the fullest link on its way, and leaves the others room. */
static struct mesh_end end_on_way(struct reckoning *reckoning, const struct way *way)
{
    struct mesh_end end = {0};
    for (size_t hop = 0; hop < way->count; hop++) {
        const struct burden *burden = burden_of(reckoning, way->links[hop]);
        end = burden->done_ps > end.time_ps ? (struct mesh_end){burden->done_ps, burden} : end;
    }
    for (size_t hop = 0; hop < way->count; hop++) {
        struct burden *burden = burden_of(reckoning, way->links[hop]);
        double own_ps = burden->bytes / burden->link->capacity,
               longer_ps = end.time_ps - burden->done_ps;
        burden->relief_ps += own_ps / (double)burden->flows * longer_ps / (own_ps + longer_ps);
    }
    return end;
}

static void time_mesh(struct reckoning *reckoning)
{
    struct cohort *cohort = reckoning->cohort;
    struct passage **members = cohort->members.items;
    size_t count = cohort->members.count;
    struct mesh_end *ends = memory_new(count, sizeof *ends);
    double start_ps = INFINITY, first_ps = INFINITY, last_ps = 0, relief_ps = 0;
    for (size_t i = 0; i < count; i++) {
        start_ps = fmin(start_ps, (double)members[i]->transfer.start_ps);
        for (size_t j = 0; j < count; j++) {
            struct way way = way_in_mesh(reckoning->network, members[i], members[j]);
            struct mesh_end end = end_on_way(reckoning, &way);
            ends[i] = end.time_ps > ends[i].time_ps ? end : ends[i];
            end.time_ps += (double)way.latency_ps;
            ends[j] = end.time_ps > ends[j].time_ps ? end : ends[j];
            if (way.latency_ps > members[i]->latency_ps)
                members[i]->latency_ps = way.latency_ps;
        }
    }
    double added_ps = bound_mesh(reckoning, start_ps);
    for (size_t i = 0; i < count; i++) {
        members[i]->earliest_ps = whole_ps(ends[i].time_ps + added_ps) - members[i]->latency_ps;
        first_ps = fmin(first_ps, (double)members[i]->earliest_ps);
        last_ps = fmax(last_ps, (double)members[i]->earliest_ps);
        relief_ps = fmax(relief_ps, ends[i].cause ? ends[i].cause->relief_ps : 0);
    }
    if (relief_ps > NEGLIGIBLE / 2 * (last_ps - start_ps))
        reckoning->network->unsure_ps += relief_ps;
    array_each (burden, &reckoning->burdens)
        burden->done_ps = last_ps;
    set_due(reckoning, first_ps);
    free(ends);
}

/* One flow, which weighs on each link as much as all the transfers there. */
void long_flow_of_mesh(struct network *network, struct cohort *cohort)
{
    struct reckoning reckoning = {network, cohort};
    struct load unit = wire_load(network, &cohort->own.transfer, false);
    link_list links = {0};
    ARRAY(float) weights = {0};
    double least_ps = 0;
    burden_mesh(&reckoning);
    time_mesh(&reckoning);
    array_each (burden, &reckoning.burdens) {
        *array_push(&links) = burden->link;
        *array_push(&weights) = (float)(burden->bytes / unit.bytes);
        least_ps = fmax(least_ps, burden->bytes / burden->link->capacity);
    }
    *array_push(&weights) = 1; /* of its pace */
    cohort->own.flow = (struct flow){.bytes = unit.bytes, .packets = unit.packets};
    start_paced(&reckoning, &cohort->own, &links, weights.items, least_ps);
    conclude(&reckoning);
    array_free(&links);
    array_free(&weights);
}
