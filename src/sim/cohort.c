/* Transfers that move as one flow, once the last of them has come: the connections of a pipeline,
 * or the long flows that stand for the many transfers of a ring or a mesh. The times of the latter
 * two are worked out for links that they have to themselves; what other traffic takes from the flow
 * is added to those, and counts in the network's `unsure_ps`. */
#include <math.h>

#include "base/memory.h"
#include "comm/workload.h"
#include "sim/passage.h"
#include "sim/ring_times.h"

#define NEGLIGIBLE 0.007 /* of a cohort's own time */

struct cohort {
    struct passage own;
    struct link pace;                /* holds the flow to the time that was worked out */
    ARRAY(struct passage *) members; /* as they came */
    link_list links;
    ARRAY(float) weights;
    int64_t due_ps; /* of the flow, if nothing gets in its way; -1 for a pipeline */
};

struct forming {
    uint64_t key; /* its channel */
    struct cohort *cohort;
};

/* What a cohort puts on one link. */
struct burden {
    struct link *link;
    double bytes;
    size_t flows;
    double since_ps;    /* the last start */
    double left, offer; /* of the bytes then, and the rate at which their senders give them */
    double done_ps;
};

/* Cohorts are used again and never freed, as the solver may still look at a pace. */
struct cohorts {
    struct map forming;
    ARRAY(struct cohort *) all, spare;
    struct layer paces;
    ARRAY(struct burden) burdens; /* of the cohort in hand, */
    double overlap_ps;            /* and for how long its links had other traffic */
};

struct cohorts *cohorts_open(void)
{
    struct cohorts *cohorts = memory_new(1, sizeof *cohorts);
    cohorts->forming = MAP_OF(struct forming);
    return cohorts;
}

void cohorts_close(struct cohorts *cohorts)
{
    array_each (cohort, &cohorts->all) {
        array_free(&(*cohort)->pace.flows);
        array_free(&(*cohort)->members);
        array_free(&(*cohort)->links);
        array_free(&(*cohort)->weights);
        free(*cohort);
    }
    map_free(&cohorts->forming);
    array_free(&cohorts->all);
    array_free(&cohorts->spare);
    array_free(&cohorts->burdens);
    free(cohorts);
}

static int64_t whole_ps(double time_ps)
{
    return time_ps < (double)LATEST_PS ? llround(time_ps) : LATEST_PS;
}

static struct burden *burden_of(const struct network *network, const struct link *link)
{
    return &network->cohorts->burdens.items[link->tally - 1];
}

/* Those that use a link must come in the order of their starts. */
static void add_burden(struct network *network, const struct way *way, double bytes, double offer,
                       int64_t start_ps)
{
    struct cohorts *cohorts = network->cohorts;
    for (size_t i = 0; i < way->count; i++) {
        struct link *link = way->links[i];
        if (!link->tally) {
            double used_ps = link->flows.count ? INFINITY
                             : link->is_busy   ? (double)network->now_ps
                                               : (double)link->since_ps;
            cohorts->overlap_ps = fmax(cohorts->overlap_ps,
                                       fmax(used_ps, (double)link->reserved_ps) - (double)start_ps);
            *array_push(&cohorts->burdens) = (struct burden){link};
            link->tally = (uint32_t)cohorts->burdens.count;
        }
        struct burden *burden = burden_of(network, link);
        burden->bytes += bytes;
        burden->flows++;
        burden->left = bytes + fmax(0, burden->left - fmin(link->capacity, burden->offer) *
                                                          ((double)start_ps - burden->since_ps));
        burden->offer += offer;
        burden->since_ps = (double)start_ps;
        burden->done_ps = burden->since_ps + burden->left / link->capacity;
    }
}

/* Returns the load of a connection that counts as one flow: the largest that has a card. */
static struct load burden_connections(struct network *network, struct cohort *cohort)
{
    struct load units[2] = {0};
    array_each (member, &cohort->members) {
        struct passage *passage = *member;
        struct way way = way_of(network, passage);
        add_burden(network, &way, passage->flow.bytes, INFINITY, passage->transfer.start_ps);
        passage->latency_ps = way.latency_ps;
        if (passage->flow.bytes > units[way.is_in_group].bytes)
            units[way.is_in_group] = (struct load){passage->flow.bytes, passage->flow.packets};
    }
    return units[!(units->bytes > 0)];
}

/* Members whose ways cross are taken to send at the same time, which they may not. */
static void time_ring(struct network *network, struct cohort *cohort)
{
    int32_t members = (int32_t)cohort->members.count, steps = cohort->own.transfer.count;
    struct ring_member *ring = memory_new((size_t)members, sizeof *ring);
    array_each (member, &cohort->members) {
        struct passage *passage = *member;
        struct way way = way_of(network, passage);
        double sending_ps = 0, alone_ps = 0;
        for (size_t i = 0; i < way.count; i++) {
            const struct burden *burden = burden_of(network, way.links[i]);
            sending_ps = fmax(sending_ps, burden->bytes / burden->link->capacity);
            alone_ps = fmax(alone_ps, passage->flow.bytes / burden->link->capacity);
        }
        if (sending_ps > alone_ps + 1)
            network->cohorts->overlap_ps = INFINITY;
        passage->latency_ps += way.is_in_group ? passage_packet_ps(network, passage) : 0;
        ring[passage->transfer.envelope.tag] =
            (struct ring_member){(double)passage->transfer.start_ps, ceil(sending_ps - 1e-6),
                                 (double)passage->latency_ps};
    }
    ring_times(ring, members, steps);
    array_each (member, &cohort->members) {
        struct passage *passage = *member;
        struct way way = way_of(network, passage);
        passage->earliest_ps = whole_ps(ring[passage->transfer.envelope.tag].left);
        for (size_t i = 0; i < way.count; i++)
            burden_of(network, way.links[i])->done_ps = (double)passage->earliest_ps;
    }
    array_each (member, &cohort->members) {
        int32_t place = (*member)->transfer.envelope.tag;
        const struct ring_member *before = &ring[(place + members - 1) % members];
        int64_t end_ps = whole_ps(fmax(ring[place].left, before->left + before->latency));
        cohort->due_ps = end_ps < cohort->due_ps ? end_ps : cohort->due_ps;
    }
    free(ring);
}

static int64_t mesh_start_ps(const struct passage *passage)
{
    return passage->transfer.start_ps + passage->transfer.toll.delay_ps;
}

static struct load burden_mesh(struct network *network, const struct cohort *cohort)
{
    const struct transfer *any = &cohort->own.transfer;
    struct load loads[] = {wire_load(network, any, false), wire_load(network, any, true)};
    double share = fmin(1, topology_ports(network->topology) / (double)any->count); /* of a card */
    array_each (sender, &cohort->members) {
        int32_t from = (*sender)->transfer.envelope.from;
        array_each (receiver, &cohort->members) {
            struct way way =
                way_between(network, *sender, from, (*receiver)->transfer.envelope.from);
            if (way.count)
                add_burden(network, &way, loads[way.is_in_group].bytes,
                           way.links[0]->capacity * (way.is_in_group ? 1 : share),
                           mesh_start_ps(*sender));
        }
    }
    return *loads;
}

/* If the members start together, the fullest link is busy until all have ended. Else the end is no
 * sooner than any link can be done, and no later than if all that use it had started with the last.
 * Returns what to add to the former. */
static double bound_mesh(struct network *network, const struct cohort *cohort)
{
    struct cohorts *cohorts = network->cohorts;
    double soonest_ps = 0, latest_ps = 0;
    array_each (burden, &cohorts->burdens) {
        soonest_ps = fmax(soonest_ps, burden->done_ps);
        latest_ps = fmax(latest_ps, burden->since_ps + burden->bytes / burden->link->capacity);
    }
    double half_gap_ps = (latest_ps - soonest_ps) / 2;
    if (half_gap_ps <=
        NEGLIGIBLE * (soonest_ps - (double)cohort->members.items[0]->transfer.start_ps))
        return half_gap_ps;
    network->unsure_ps += 2 * half_gap_ps;
    return 0;
}

/* A transfer ends with the work of the fullest link on its way. */
static void time_mesh(struct network *network, struct cohort *cohort)
{
    struct cohorts *cohorts = network->cohorts;
    double *ends = memory_new(cohort->members.count, sizeof *ends),
           added_ps = bound_mesh(network, cohort), last_ps = 0;
    for (size_t i = 0; i < cohort->members.count; i++) {
        struct passage *sender = cohort->members.items[i];
        for (size_t j = 0; j < cohort->members.count; j++) {
            struct way way = way_between(network, sender, sender->transfer.envelope.from,
                                         cohort->members.items[j]->transfer.envelope.from);
            double left_ps = (double)mesh_start_ps(sender);
            for (size_t hop = 0; hop < way.count; hop++)
                left_ps = fmax(left_ps, burden_of(network, way.links[hop])->done_ps);
            ends[i] = fmax(ends[i], left_ps);
            ends[j] = fmax(ends[j], left_ps + (double)way.latency_ps);
            if (way.latency_ps > sender->latency_ps)
                sender->latency_ps = way.latency_ps;
        }
    }
    for (size_t i = 0; i < cohort->members.count; i++) {
        struct passage *passage = cohort->members.items[i];
        passage->earliest_ps = whole_ps(ends[i] + added_ps) - passage->latency_ps;
        last_ps = fmax(last_ps, (double)passage->earliest_ps);
        if (passage->earliest_ps < cohort->due_ps)
            cohort->due_ps = passage->earliest_ps;
    }
    array_each (burden, &cohorts->burdens)
        burden->done_ps = last_ps;
    free(ends);
}

/* Returns the time that the fullest link needs for one unit of the flow. */
static double weigh(struct network *network, struct cohort *cohort, struct load unit)
{
    double fullest_ps = 0;
    array_each (burden, &network->cohorts->burdens) {
        *array_push(&cohort->links) = burden->link;
        *array_push(&cohort->weights) = (float)(burden->bytes / unit.bytes);
        fullest_ps = fmax(fullest_ps, burden->bytes / burden->link->capacity);
        if (burden->flows > burden->link->most_flows)
            burden->link->most_flows = burden->flows;
    }
    return fullest_ps;
}

/* What early members have sent before the last one came is not left to do. */
static void start_long_flow(struct network *network, struct cohort *cohort, double fullest_ps)
{
    struct cohorts *cohorts = network->cohorts;
    struct flow *flow = &cohort->own.flow;
    double span_ps = fmax(1, (double)(cohort->due_ps - network->now_ps)),
           left = flow->bytes * fmin(1, span_ps / fullest_ps);
    if (!cohort->links.count) {
        passage_wait(network, &cohort->own, STAGE_COHORT_FLOWING, whole_ps(span_ps));
        return;
    }
    cohort->pace.capacity = left / span_ps;
    *array_push(&cohort->links) = &cohort->pace;
    *array_push(&cohort->weights) = 1;
    cohort_flow(network, &cohort->own);
    flow->left = left;
    array_each (burden, &cohorts->burdens)
        if (whole_ps(burden->done_ps) > burden->link->reserved_ps)
            burden->link->reserved_ps = whole_ps(burden->done_ps);
    if (cohorts->overlap_ps > NEGLIGIBLE * span_ps)
        network->unsure_ps += isinf(cohorts->overlap_ps) ? span_ps : cohorts->overlap_ps;
}

/* The critical path goes through the member that came last. */
static void launch(struct network *network, struct cohort *cohort)
{
    struct cohorts *cohorts = network->cohorts;
    struct transfer *last = &cohort->own.transfer;
    array_each (member, &cohort->members)
        if ((*member)->transfer.start_ps == last->start_ps &&
            (*member)->transfer.path_ps > last->path_ps)
            last->path_ps = (*member)->transfer.path_ps;
    cohorts->overlap_ps = 0;
    struct load unit = last->bond == BOND_MESH ? burden_mesh(network, cohort)
                                               : burden_connections(network, cohort);
    double fullest_ps = weigh(network, cohort, unit),
           steps = last->bond == BOND_RING ? last->count : 1;
    cohort->own.flow = (struct flow){.bytes = unit.bytes * steps, .packets = unit.packets * steps};
    cohort->due_ps = last->bond == BOND_PIPELINE ? -1 : LATEST_PS;
    if (last->bond == BOND_PIPELINE) {
        passage_wait(network, &cohort->own, STAGE_COHORT_LAUNCHING, last->toll.delay_ps);
    } else {
        (last->bond == BOND_RING ? time_ring : time_mesh)(network, cohort);
        start_long_flow(network, cohort, fullest_ps * steps);
    }
    array_each (burden, &cohorts->burdens)
        burden->link->tally = 0;
    cohorts->burdens.count = 0;
}

static struct cohort *take_cohort(struct cohorts *cohorts)
{
    if (cohorts->spare.count)
        return cohorts->spare.items[--cohorts->spare.count];
    struct cohort *cohort = *array_push(&cohorts->all) = memory_new(1, sizeof *cohort);
    cohort->pace.layer = &cohorts->paces;
    return cohort;
}

void cohort_join(struct network *network, struct passage *passage)
{
    struct cohorts *cohorts = network->cohorts;
    struct forming *forming = map_add(&cohorts->forming, &passage->transfer.envelope.channel, NULL);
    struct cohort *cohort = forming->cohort =
        forming->cohort ? forming->cohort : take_cohort(cohorts);
    *array_push(&cohort->members) = passage;
    if (cohort->members.count < (size_t)passage->transfer.cohort)
        return;
    map_remove(&cohorts->forming, forming);
    cohort->own = (struct passage){.transfer = passage->transfer};
    launch(network, cohort);
}

void cohort_flow(struct network *network, struct passage *own)
{
    const struct cohort *cohort = OWNER_OF(own, struct cohort, own);
    own->stage = STAGE_COHORT_FLOWING;
    passage_flow(network, own, cohort->links.items, cohort->weights.items, cohort->links.count);
}

void cohort_finish(struct network *network, struct passage *own)
{
    struct cohort *cohort = OWNER_OF(own, struct cohort, own);
    array_each (member, &cohort->members) {
        struct passage *passage = *member;
        int64_t rest_ps = cohort->due_ps < 0 ? 0 : passage->earliest_ps - cohort->due_ps;
        /* It may have left before the flow's end, but no member has ended. */
        if (rest_ps < 0)
            passage->latency_ps =
                passage->latency_ps > -rest_ps ? passage->latency_ps + rest_ps : 0;
        passage->transfer.start_ps = own->transfer.start_ps;
        passage->transfer.path_ps = own->transfer.path_ps;
        passage_wait(network, passage, STAGE_LEAVING, rest_ps > 0 ? rest_ps : 0);
    }
    cohort->members.count = cohort->links.count = cohort->weights.count = 0;
    *array_push(&network->cohorts->spare) = cohort;
}
