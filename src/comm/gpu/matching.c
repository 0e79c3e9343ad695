/* Which ops of different ranks are one collective. The members of a group run its collectives in
 * one order, and leave each at nearly the same moment, which also tells how far their clocks
 * differ. */
#include <math.h>

#include "base/map.h"
#include "base/memory.h"
#include "base/statistics.h"
#include "base/text.h"
#include "comm/gpu/trace.h"

#define LEAST_SKEW_NS 20000.0 /* members of one node end within half of that */
#define SKEW_SPREADS 3
#define SLACK_NS 100000 /* by which a member may seem to end before another starts */

/* One rank's op, with what it tells of its collective. */
struct call {
    struct gpu_op *op;
    enum collective type;
    int64_t bytes;
};

struct member {
    int32_t rank; /* its index */
    ARRAY(struct call) calls;
    ptrdiff_t shift; /* its call i + shift goes with the leader's call i */
};

struct party {
    struct party_key {
        const char *name, *members, *library; /* pooled, or NULL */
    } key;
    int64_t size;
    ARRAY(struct member) members;
    const struct member *leader; /* one with the most calls */
};

/* How much later than one member another ends. */
struct lag {
    double median_ns, spread_ns;
    size_t pairs, misfits, impossible;
};

static const struct activity_collective_row *told_by(const struct pivot *pivot,
                                                     const struct activity_row *row)
{
    int64_t id = row - pivot->activities.items;
    const struct activity_collective_row *rows = pivot->activity_collectives.items;
    size_t at =
        array_count_below(rows, pivot->activity_collectives.count, sizeof *rows, (uint64_t)id);
    return at < pivot->activity_collectives.count && rows[at].activity == id ? &rows[at] : NULL;
}

/* What the op does not tell itself, the activities that have launched it may. A kernel's name comes
 * last: NCCL runs an all-to-all as SendRecv, and a barrier as AllReduce. */
static struct call describe(const struct gpu_trace *trace, struct gpu_op *op,
                            struct activity_collective_row *told)
{
    struct call call = {op, NO_COLLECTIVE, UNKNOWN_BYTES};
    const char *issuer = NULL;
    for (const struct activity_row *row = op->row; row; row = cause_of(trace, row)) {
        const struct activity_collective_row *own = told_by(trace->pivot, row);
        if (own && !told->name)
            *told = *own;
        if (!issuer && meaning_of(trace, row)->use == USE_ISSUE)
            issuer = meaning_of(trace, row)->name;
        call.bytes = call.bytes < 0 ? row->bytes : call.bytes;
    }
    const struct meaning *meaning = meaning_of(trace, op->row);
    const char *name = told->name ? told->name : issuer;
    if (name && meaning->kind != ACTIVITY_COLLECTIVE)
        call.type = collective_in_name(name);
    call.type = call.type == NO_COLLECTIVE ? meaning->collective : call.type;
    return call;
}

/* Kernels that are not NCCL's run beside its collectives, in an order of their own. */
static const char *library_of(const struct meaning *meaning)
{
    if (meaning->kind == ACTIVITY_COLLECTIVE)
        return activity_kind_names[ACTIVITY_COLLECTIVE];
    return text_matches_any(meaning->label, "*[nr]ccl* msccl*") ? NULL : meaning->label;
}

static int64_t message_bytes(const struct call *call, int64_t size)
{
    bool gathers = call->type == ALL_GATHER || call->type == GATHER;
    return call->type == BARRIER ? 0
           : call->bytes < 0
               ? UNKNOWN_BYTES
               : (int64_t)fmin(0x1p56, (double)call->bytes * (double)(gathers ? size : 1));
}

static int32_t add_collective(struct gpu_trace *trace, const struct call *call, int32_t group,
                              int64_t size)
{
    const char *label = meaning_of(trace, call->op->row)->label;
    *array_push(&trace->collectives) = (struct gpu_collective){
        call->type,
        call->type != NO_COLLECTIVE                                   ? collective_names[call->type]
        : text_matches_any(label, "*SendRecv* *nccl*Generic* gloo:*") ? "SendRecv"
                                                                      : label,
        group,
        .size = size,
        .bytes = UNKNOWN_BYTES,
        .last_start_ns = INT64_MIN};
    return (int32_t)trace->collectives.count - 1;
}

static void join(struct gpu_trace *trace, int32_t index, const struct gpu_rank *rank,
                 const struct call *call)
{
    struct gpu_collective *collective = &trace->collectives.items[index];
    int64_t start_ns = call->op->row->start_ns + rank->offset_ns,
            bytes = message_bytes(call, collective->size);
    call->op->collective = index;
    collective->members++;
    collective->bytes = bytes > collective->bytes ? bytes : collective->bytes;
    if (start_ns > collective->last_start_ns) {
        collective->last_start_ns = start_ns;
        collective->late_rank = rank->id;
    }
}

static void enrol(struct gpu_trace *trace, struct map *parties, int32_t rank, struct gpu_op *op)
{
    struct activity_collective_row told = {0};
    struct call call = describe(trace, op, &told);
    op->collective = NO_ROW;
    if (call.type == NO_COLLECTIVE)
        return;
    struct party_key key = {told.group, told.members, library_of(meaning_of(trace, op->row))};
    struct party *party = map_add(parties, &key, NULL);
    party->size =
        told.group_size && told.group_size <= INT32_MAX ? told.group_size : trace->world_size;
    if (!party->members.count || party->members.items[party->members.count - 1].rank != rank)
        array_push(&party->members)->rank = rank;
    *array_push(&party->members.items[party->members.count - 1].calls) = call;
}

static struct call *call_at(const struct member *member, size_t position)
{
    size_t own = position + (size_t)member->shift;
    return own < member->calls.count ? &member->calls.items[own] : NULL;
}

static bool fit(const struct call *a, const struct call *b)
{
    bool sizes_may_differ = a->type == ALL_TO_ALL || a->type == GATHER || a->type == SCATTER ||
                            a->type == BARRIER || a->bytes < 0 || b->bytes < 0;
    return a->type == b->type && (sizes_may_differ || a->bytes == b->bytes);
}

/* With a root, a member may be done before another has begun. */
static bool needs_all(enum collective type)
{
    return type != BROADCAST && type != REDUCE && type != GATHER && type != SCATTER;
}

static struct lag lag_between(const struct party *party, const struct member *one,
                              const struct member *other)
{
    struct lag lag = {0};
    double *lags = memory_new(party->leader->calls.count, sizeof *lags);
    for (size_t i = 0; i < party->leader->calls.count; i++) {
        const struct call *a = call_at(one, i), *b = call_at(other, i);
        lag.misfits += a && b && !fit(a, b);
        if (!a || !b || !fit(a, b) || !needs_all(a->type))
            continue;
        lags[lag.pairs++] = (double)(b->op->row->end_ns - a->op->row->end_ns);
        lag.impossible +=
            a->op->row->end_ns < b->op->row->start_ns || b->op->row->end_ns < a->op->row->start_ns;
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

static bool is_far_better(struct lag new, struct lag old)
{
    const size_t telling_pairs = 3;
    return new.pairs &&
           (new.misfits < old.misfits / 2 + (old.misfits > 0 && !new.misfits) ||
            (new.misfits <= old.misfits &&
             ((new.pairs >= telling_pairs && 4 * new.spread_ns < old.spread_ns) ||
              (!new.impossible &&old.impossible == old.pairs &&new.spread_ns <= old.spread_ns))));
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
            is_far_better(lag, best)) {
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
        if (!own || !next || fit(wanted, own) || !fit(wanted, next) || !fit(wanted + 1, own) ||
            own->op->row->track == next->op->row->track)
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
        if (member == party->leader)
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
        bool is_skewed = !share_a_clock(trace, own, other) &&
                         (2 * lag.impossible > lag.pairs ||
                          fabs(lag.median_ns) > fmax(LEAST_SKEW_NS, SKEW_SPREADS * lag.spread_ns));
        own->offset_ns = other->offset_ns - (is_skewed ? llround(lag.median_ns) : 0);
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
                has_set |= align_party(trace, party, is_set);
        }
    }
    free(is_set);
}

static bool is_one_collective(const struct gpu_trace *trace, const struct party *party,
                              size_t position)
{
    const struct call *model = call_at(party->leader, position);
    int64_t last_start_ns = INT64_MIN, first_end_ns = INT64_MAX;
    array_each (member, &party->members) {
        const struct call *call = call_at(member, position);
        if (!call || !fit(model, call))
            return false;
        int64_t offset_ns = trace->ranks.items[member->rank].offset_ns,
                start_ns = call->op->row->start_ns + offset_ns,
                end_ns = call->op->row->end_ns + offset_ns;
        last_start_ns = start_ns > last_start_ns ? start_ns : last_start_ns;
        first_end_ns = end_ns < first_end_ns ? end_ns : first_end_ns;
    }
    return !needs_all(model->type) || last_start_ns <= first_end_ns + SLACK_NS;
}

static void match_party(struct gpu_trace *trace, const struct party *party)
{
    int32_t index = (int32_t)trace->groups.count;
    int64_t size =
        party->size > (int64_t)party->members.count ? party->size : (int64_t)party->members.count;
    struct gpu_group *group = array_push(&trace->groups);
    *group = (struct gpu_group){party->key.name, size};
    array_each (member, &party->members)
        *array_push(&group->members) = member->rank;
    for (size_t i = 0; i < party->leader->calls.count; i++) {
        if (!is_one_collective(trace, party, i))
            continue;
        int32_t collective = add_collective(trace, call_at(party->leader, i), index, size);
        array_each (member, &party->members)
            join(trace, collective, &trace->ranks.items[member->rank], call_at(member, i));
    }
    array_each (member, &party->members)
        array_each (call, &member->calls)
            if (call->op->collective == NO_ROW)
                join(trace, add_collective(trace, call, index, size),
                     &trace->ranks.items[member->rank], call);
}

void gpu_match_collectives(struct gpu_trace *trace)
{
    struct map parties = MAP_OF(struct party);
    array_each (rank, &trace->ranks)
        array_each (op, &rank->ops)
            if (op->use == USE_COMMUNICATION)
                enrol(trace, &parties, (int32_t)(rank - trace->ranks.items), op);
    map_each (struct party, party, &parties)
        line_up(party);
    align_clocks(trace, &parties);
    map_each (struct party, party, &parties) {
        match_party(trace, party);
        array_each (member, &party->members)
            array_free(&member->calls);
        array_free(&party->members);
    }
    map_free(&parties);
    array_each (rank, &trace->ranks) {
        array_each (op, &rank->ops) {
            if (op->use != USE_COMMUNICATION || op->collective != NO_ROW)
                continue;
            struct call call = describe(trace, op, &(struct activity_collective_row){0});
            join(trace, add_collective(trace, &call, NO_ROW, 2), rank, &call);
        }
    }
}
