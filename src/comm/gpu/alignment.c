/* Lining ranks up. The members of a group run its collectives in one order, and leave each at
 * nearly the same moment, which tells how far their clocks differ. */
#include <math.h>

#include "base/memory.h"
#include "base/statistics.h"
#include "base/text.h"
#include "comm/gpu/parties.h"

#define LEAST_SKEW_NS 20000.0 /* members of one node end within half of that */
#define SKEW_SPREADS 3

/* How much later than one member another ends. */
struct lag {
    double median_ns, spread_ns;
    double least_ns, most_ns; /* the skews with which neither would end before the other starts */
    size_t pairs, misfits, impossible;
};

static struct call *call_at(const struct member *member, size_t position)
{
    size_t own = position + (size_t)member->shift;
    return own < member->calls.count ? &member->calls.items[own] : NULL;
}

bool party_is_on_host(const struct party *party)
{
    return !party->is_mixed &&
           text_equal(party->key.library, activity_kind_names[ACTIVITY_COLLECTIVE]);
}

bool calls_fit(const struct call *a, const struct call *b)
{
    bool sizes_may_differ = a->type == ALL_TO_ALL || a->type == GATHER || a->type == SCATTER ||
                            a->type == BARRIER || a->bytes < 0 || b->bytes < 0;
    return a->type == b->type && (sizes_may_differ || a->bytes == b->bytes);
}

bool needs_all_members(enum collective type)
{
    return type != BROADCAST && type != REDUCE && type != GATHER && type != SCATTER;
}

static struct lag lag_between(const struct party *party, const struct member *one,
                              const struct member *other)
{
    struct lag lag = {.least_ns = -INFINITY, .most_ns = INFINITY};
    double *lags = memory_new(party->leader->calls.count, sizeof *lags);
    for (size_t i = 0; i < party->leader->calls.count; i++) {
        const struct call *a = call_at(one, i), *b = call_at(other, i);
        lag.misfits += a && b && !calls_fit(a, b);
        if (!a || !b || !calls_fit(a, b) || !needs_all_members(a->type))
            continue;
        lags[lag.pairs++] = (double)(b->op->row->end_ns - a->op->row->end_ns);
        double least_ns = (double)(b->op->row->start_ns - a->op->row->end_ns),
               most_ns = (double)(b->op->row->end_ns - a->op->row->start_ns);
        lag.impossible += least_ns > 0 || most_ns < 0;
        lag.least_ns = fmax(lag.least_ns, least_ns);
        lag.most_ns = fmin(lag.most_ns, most_ns);
    }
    lag.median_ns = lower_median(lags, lag.pairs);
    for (size_t i = 0; i < lag.pairs; i++)
        lag.spread_ns += fabs(lags[i] - lag.median_ns) / (double)lag.pairs;
    free(lags);
    return lag;
}

/* The shift that pairs the member's middle call with the leader's that ends nearest to it. */
static ptrdiff_t shift_by_time(const struct member *leader, const struct member *member)
{
    size_t middle = member->calls.count / 2;
    int64_t end_ns = member->calls.items[middle].op->row->end_ns;
    const struct call *nearest = leader->calls.items;
    array_each (call, &leader->calls)
        if (llabs(call->op->row->end_ns - end_ns) < llabs(nearest->op->row->end_ns - end_ns))
            nearest = call;
    return (ptrdiff_t)middle - (nearest - leader->calls.items);
}

/* Steps are much alike, so a shift by one fits nearly as well as the right one. */
static bool is_far_better(struct lag new, struct lag old, bool are_equally_long)
{
    const size_t telling_pairs = 3;
    if (!new.pairs || new.misfits > old.misfits ||
        (new.impossible && !old.impossible && !old.misfits))
        return false;
    return 2 * new.misfits < old.misfits ||
           (new.pairs >= telling_pairs && 4 * new.spread_ns < old.spread_ns) ||
           (!are_equally_long && !new.impossible && 2 * old.impossible > old.pairs);
}

/* The ranks' traces may begin and end at different collectives. */
static void choose_shift(const struct party *party, struct member *member)
{
    const ptrdiff_t shifts[] = {shift_by_time(party->leader, member),
                                (ptrdiff_t)member->calls.count -
                                    (ptrdiff_t)party->leader->calls.count};
    struct lag best = lag_between(party, party->leader, member);
    for (size_t i = 0; i < COUNT_OF(shifts); i++) {
        struct member moved = *member;
        moved.shift = shifts[i];
        struct lag lag = lag_between(party, party->leader, &moved);
        if (2 * (size_t)llabs(moved.shift) <=
                party->leader->calls.count + (party->leader->calls.count - member->calls.count) &&
            is_far_better(lag, best, member->calls.count == party->leader->calls.count)) {
            best = lag;
            member->shift = moved.shift;
        }
    }
}

/* Two of gloo's workers that wake together may start in either order. */
static void undo_overtaking(const struct party *party, const struct member *member)
{
    for (size_t i = 0; i + 1 < party->leader->calls.count; i++) {
        const struct call *wanted = call_at(party->leader, i);
        struct call *own = call_at(member, i), *next = call_at(member, i + 1);
        if (!own || !next || calls_fit(wanted, own) || !calls_fit(wanted, next) ||
            !calls_fit(wanted + 1, own) || own->op->row->track == next->op->row->track)
            continue;
        SWAP(own->op->row, next->op->row);
        SWAP(own->type, next->type);
        SWAP(own->bytes, next->bytes);
    }
}

static void line_up(struct party *party)
{
    party->leader = party->members.items;
    array_each (member, &party->members)
        party->leader = member->calls.count > party->leader->calls.count ? member : party->leader;
    array_each (member, &party->members) {
        if (member == party->leader || party->is_mixed)
            continue;
        choose_shift(party, member);
        undo_overtaking(party, member);
    }
}

static bool share_a_clock(const struct gpu_trace *trace, const struct gpu_rank *a,
                          const struct gpu_rank *b)
{
    const char *host = trace->pivot->ranks.items[a->id].host;
    return text_equal(host, trace->pivot->ranks.items[b->id].host) &&
           !text_equal(host, UNKNOWN_HOST);
}

/* A member on a busy host ends late too, which must not make others end before it has started. */
static int64_t skew_in(const struct party *party, struct lag lag)
{
    if (2 * lag.impossible <= lag.pairs &&
        fabs(lag.median_ns) <= fmax(LEAST_SKEW_NS, SKEW_SPREADS * lag.spread_ns))
        lag.median_ns = 0;
    bool are_pairs_sure =
        !lag.impossible || (party_is_on_host(party) && lag.least_ns <= lag.most_ns);
    return llround(are_pairs_sure ? fmin(fmax(lag.median_ns, lag.least_ns), lag.most_ns)
                                  : lag.median_ns);
}

/* Sets the clocks of the party's other members by that of one which is set already. */
static bool align_party(struct gpu_trace *trace, const struct party *party, bool *is_set)
{
    const struct member *anchor = NULL;
    array_each (member, &party->members)
        anchor = !anchor && is_set[member->rank] ? member : anchor;
    bool has_set = false;
    array_each (member, &party->members) {
        if (!anchor || is_set[member->rank])
            continue;
        struct gpu_rank *own = &trace->ranks.items[member->rank],
                        *other = &trace->ranks.items[anchor->rank];
        struct lag lag = lag_between(party, anchor, member);
        own->offset_ns =
            other->offset_ns - (share_a_clock(trace, own, other) ? 0 : skew_in(party, lag));
        has_set |= is_set[member->rank] = lag.pairs > 0;
    }
    return has_set;
}

static void align_clocks(struct gpu_trace *trace, const struct map *parties)
{
    bool *is_set = memory_new(trace->ranks.count, sizeof *is_set);
    for (size_t first = 0; first < trace->ranks.count; first++) {
        bool has_set = !is_set[first];
        for (is_set[first] = true; has_set;) {
            has_set = false;
            map_each (struct party, party, parties)
                has_set |= !party->is_mixed && align_party(trace, party, is_set);
        }
    }
    free(is_set);
}

void parties_align(struct gpu_trace *trace, struct map *parties)
{
    map_each (struct party, party, parties)
        line_up(party);
    align_clocks(trace, parties);
}
