#include "sim/sharing.h"

#include <math.h>

#include "base/memory.h"

/* Rates whose relative difference is smaller count as equal. */
#define ROUNDING 1e-12
#define FULL (1 - 1e-9)

static void note_change(struct sharing *sharing, struct link *link, double rate)
{
    rate *= FULL;
    sharing->floor = sharing->changed.count && sharing->floor < rate ? sharing->floor : rate;
    *array_push(&sharing->changed) = link;
}

void sharing_add(struct sharing *sharing, struct flow *flow, struct link *const *links,
                 const float *weights, size_t count)
{
    flow->left = flow->bytes;
    flow->hop_count = (uint32_t)count;
    flow->hops = count <= NEAR_HOPS ? flow->near_hops : memory_new(count, sizeof *flow->hops);
    for (uint32_t hop = 0; hop < flow->hop_count; hop++) {
        struct link *link = links[hop];
        float weight = weights ? weights[hop] : 1;
        flow->hops[hop] = (struct hop){link, (uint32_t)link->flows.count, weight};
        *array_push(&link->flows) = (struct crossing){flow, INFINITY, hop, weight};
        link->weight += weight;
        note_change(sharing, link, link->capacity / link->weight);
    }
}

void sharing_remove(struct sharing *sharing, struct flow *flow, double share_moved)
{
    for (const struct hop *hop = flow->hops; hop < flow->hops + flow->hop_count; hop++) {
        struct link *link = hop->link;
        struct crossing last = link->flows.items[hop->place] =
            link->flows.items[--link->flows.count];
        last.flow->hops[last.hop].place = hop->place;
        link->weight = link->flows.count ? link->weight - hop->weight : 0;
        link->bytes += flow->bytes * share_moved * hop->weight;
        link->packets += flow->packets * share_moved * hop->weight;
        note_change(sharing, link, flow->rate);
    }
    if (flow->hops != flow->near_hops)
        free(flow->hops);
}

static double left_at(const struct flow *flow, int64_t now_ps)
{
    double left = flow->left - flow->rate * (double)(now_ps - flow->since_ps);
    return left > 0 ? left : 0;
}

double flow_progress(const struct flow *flow, int64_t now_ps)
{
    return 1 - left_at(flow, now_ps) / flow->bytes;
}

/* The flow's end is rounded up, so that no link exceeds its rate; floating-point noise is not. */
static void set_rate(struct sharing *sharing, struct flow *flow, double rate, int64_t now_ps)
{
    if (fabs(rate - flow->rate) <= rate * ROUNDING)
        return;
    flow->left = left_at(flow, now_ps);
    flow->since_ps = now_ps;
    flow->rate = rate;
    for (const struct hop *hop = flow->hops; hop < flow->hops + flow->hop_count; hop++)
        hop->link->flows.items[hop->place].rate = rate;
    double span_ps = flow->left / rate * (1 - ROUNDING);
    event_queue_schedule(sharing->events, &flow->due,
                         later_by(now_ps, span_ps < 0x1p62 ? (int64_t)span_ps + 1 : NEVER));
}

static void reach(struct sharing *sharing, struct link *link)
{
    link->visit = sharing->visit;
    link->spare = link->capacity;
    link->rising = link->flows.count;
    link->rising_weight = link->weight;
    *array_push(&sharing->reached) = link;
}

static void give_out(struct link *link, double rate, double weight)
{
    link->spare -= rate * weight;
    link->rising_weight -= weight;
    link->rising--;
}

static double fair_share(const struct link *link)
{
    return link->spare / link->rising_weight;
}

/* Collects the links that a change on `first` can affect. Returns the number of flows to solve
 * for. */
static size_t reach_from(struct sharing *sharing, struct link *first)
{
    sharing->reached.count = 0;
    size_t flows = 0;
    reach(sharing, first);
    for (size_t i = 0; i < sharing->reached.count; i++) {
        struct link *link = sharing->reached.items[i];
        array_each (crossing, &link->flows) {
            struct flow *flow = crossing->flow;
            if (crossing->rate < sharing->floor) {
                give_out(link, crossing->rate, crossing->weight);
                continue;
            }
            if (flow->visit == sharing->visit)
                continue;
            flow->visit = sharing->visit;
            flows++;
            for (const struct hop *hop = flow->hops; hop < flow->hops + flow->hop_count; hop++)
                if (hop->link->visit != sharing->visit)
                    reach(sharing, hop->link);
        }
    }
    return flows;
}

/* Positive doubles are in the order of their bits. */
static uint64_t key_of(double share)
{
    return (union {
               double real;
               uint64_t bits;
           }){share > 0 ? share : 0}
        .bits;
}

static void fix_rates(struct sharing *sharing, const struct link *bottleneck, double rate,
                      int64_t now_ps)
{
    array_each (crossing, &bottleneck->flows) {
        struct flow *flow = crossing->flow;
        if (crossing->rate < sharing->floor || !flow->visit)
            continue;
        flow->visit = 0;
        for (const struct hop *hop = flow->hops; hop < flow->hops + flow->hop_count; hop++)
            give_out(hop->link, rate, hop->weight);
        set_rate(sharing, flow, rate, now_ps);
    }
}

/* A link's share only grows as others fill, so its place in the heap is put right when it comes up.
 */
static void fill(struct sharing *sharing, int64_t now_ps)
{
    heap *shares = &sharing->shares;
    const struct link *only = sharing->reached.count == 1 ? sharing->reached.items[0] : NULL;
    if (only && only->rising)
        fix_rates(sharing, only, fair_share(only), now_ps);
    for (size_t i = 0; i < sharing->reached.count; i++) {
        const struct link *link = sharing->reached.items[i];
        if (link->rising)
            heap_push(shares, key_of(fair_share(link)), i);
    }
    for (double level = 0; shares->count;) {
        struct heap_entry entry = heap_pop(shares);
        const struct link *link = sharing->reached.items[entry.value];
        if (!link->rising)
            continue;
        double share = fair_share(link);
        if (shares->count && key_of(share * (1 - ROUNDING)) > shares->items->key) {
            heap_push(shares, key_of(share), entry.value);
            continue;
        }
        level = share > level * (1 + ROUNDING) ? share : level;
        fix_rates(sharing, link, level, now_ps);
    }
}

static void account(struct link *link, int64_t now_ps)
{
    struct layer *layer = link->layer;
    double load = link->capacity - link->spare;
    if (layer->since_ps < now_ps)
        bins_spread(&layer->bytes, layer->since_ps, now_ps, layer->load);
    layer->since_ps = now_ps;
    layer->load += load - link->load;
    link->busy_ps += link->is_busy ? now_ps - link->since_ps : 0;
    link->full_ps += link->is_full ? now_ps - link->since_ps : 0;
    link->since_ps = now_ps;
    link->load = load;
    link->is_busy = link->flows.count;
    link->is_full = load > link->capacity * FULL;
    link->most_flows = link->flows.count > link->most_flows ? link->flows.count : link->most_flows;
}

/* A shortcut for a link that is idle or has one flow that crosses no other link, as most have in
 * traffic between neighbours. False for any other link. */
static bool solve_lone(struct sharing *sharing, struct link *link, int64_t now_ps)
{
    struct flow *flow = link->flows.count == 1 ? link->flows.items->flow : NULL;
    if (link->flows.count && (!flow || flow->hop_count > 1))
        return false;
    if (flow)
        set_rate(sharing, flow, link->capacity / link->weight, now_ps);
    link->visit = sharing->visit;
    link->spare = flow ? 0 : link->capacity;
    link->crowd = link->flows.count;
    account(link, now_ps);
    return true;
}

void sharing_solve(struct sharing *sharing, int64_t now_ps)
{
    sharing->visit++;
    array_each (changed, &sharing->changed) {
        if ((*changed)->visit == sharing->visit)
            continue;
        if (solve_lone(sharing, *changed, now_ps))
            continue;
        size_t crowd = reach_from(sharing, *changed);
        fill(sharing, now_ps);
        array_each (link, &sharing->reached) {
            (*link)->crowd = crowd;
            account(*link, now_ps);
        }
    }
    sharing->changed.count = 0;
}

void sharing_free(struct sharing *sharing)
{
    array_free(&sharing->changed);
    array_free(&sharing->reached);
    array_free(&sharing->shares);
}
