/* Which ops of different ranks are one collective. */
#include <math.h>

#include "base/text.h"
#include "comm/gpu/parties.h"

#define SLACK_NS 100000 /* by which a member may seem to end before another starts */
/* How far apart the members of one collective end: so long, or so much of its time. */
#define ENDS_APART_NS 200000.0
#define ENDS_APART_SHARE 0.2

static const struct activity_collective_row *details_of(const struct pivot *pivot,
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
                            struct activity_collective_row *details)
{
    struct call call = {op, NO_COLLECTIVE, UNKNOWN_BYTES};
    const struct meaning *meaning = meaning_of(trace, op->row);
    const char *issuer = NULL;
    for (const struct activity_row *row = op->row; row; row = cause_of(trace, row)) {
        const struct activity_collective_row *own = details_of(trace->pivot, row);
        if (own && !details->name)
            *details = *own;
        if (!issuer && meaning_of(trace, row)->use == USE_ISSUE)
            issuer = meaning_of(trace, row)->name;
        call.bytes = call.bytes < 0 ? row->bytes : call.bytes;
    }
    const char *name = details->name ? details->name : issuer;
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

/* Of an op without a type. A kernel whose launch is missing may be any collective. */
static const char *name_of(const struct gpu_trace *trace, const struct call *call,
                           const char *given)
{
    const struct activity_row *issuer = gpu_find_around(trace, call->op->launch, USE_ISSUE);
    const char *label = meaning_of(trace, call->op->row)->label;
    given = given ? given : issuer ? meaning_of(trace, issuer)->name : label;
    return text_matches_any(given, "*send* *recv* nccl:coalesced") ||
                   text_equal(given, "ncclSendRecv") || (issuer && strstr(label, "SendRecv"))
               ? POINT_TO_POINT
               : label;
}

static void join(struct gpu_trace *trace, int32_t index, const struct gpu_rank *rank,
                 const struct call *call)
{
    struct gpu_collective *collective = &trace->collectives.items[index];
    int64_t start_ns = call->op->row->start_ns + rank->offset_ns,
            end_ns = call->op->row->end_ns + rank->offset_ns;
    call->op->collective = index;
    collective->bytes = call->bytes > collective->bytes ? call->bytes : collective->bytes;
    if (!collective->members || end_ns < collective->first_end_ns)
        collective->first_end_ns = end_ns;
    if (!collective->members++ || start_ns > collective->last_start_ns) {
        collective->last_start_ns = start_ns;
        collective->late_rank = rank->id;
    }
}

static void add_collective(struct gpu_trace *trace, const struct gpu_rank *rank,
                           const struct call *call, const char *name, int32_t group)
{
    *array_push(&trace->collectives) =
        (struct gpu_collective){call->type, name, group, .bytes = UNKNOWN_BYTES};
    join(trace, (int32_t)trace->collectives.count - 1, rank, call);
}

static void enrol(struct gpu_trace *trace, struct map *parties, int32_t rank, struct gpu_op *op)
{
    struct activity_collective_row details = {0};
    struct call call = describe(trace, op, &details);
    op->collective = NO_ROW;
    if (call.type == NO_COLLECTIVE)
        return;
    struct party_key key = {details.group, details.members, library_of(meaning_of(trace, op->row)),
                            details.group_size <= INT32_MAX ? details.group_size : 0};
    struct party *party = map_add(parties, &key, NULL);
    if (!party->members.count || party->members.items[party->members.count - 1].rank != rank)
        array_push(&party->members)->rank = rank;
    *array_push(&party->members.items[party->members.count - 1].calls) = call;
}

/* A collective without a group is taken to be among all ranks, unless the job has smaller groups.
 */
static void find_mixed_parties(const struct gpu_trace *trace, struct map *parties)
{
    bool has_subgroups = false;
    array_each (source, &trace->pivot->activity_traces)
        has_subgroups |= source->smallest_group && source->smallest_group < trace->world_size;
    map_each (struct party, party, parties)
        has_subgroups |= party->key.size > 1 && party->key.size < trace->world_size;
    map_each (struct party, party, parties)
        party->is_mixed = has_subgroups && !party->key.name && !party->key.members &&
                          party->key.size != trace->world_size;
}

/* `lag_ns` takes the second's times to the first's clock. */
static bool are_one(const struct party *party, const struct call *a, const struct call *b,
                    int64_t lag_ns)
{
    const struct activity_row *one = a->op->row, *other = b->op->row;
    if (!calls_fit(a, b))
        return false;
    if (!needs_all_members(a->type) && !party->is_mixed)
        return true;
    bool is_assumed =
        !party->key.name && !party->key.size && !party->key.library && a->type != ALL_TO_ALL;
    double shorter_ns =
        fmin((double)(one->end_ns - one->start_ns), (double)(other->end_ns - other->start_ns));
    return one->start_ns <= other->end_ns + lag_ns + SLACK_NS &&
           other->start_ns + lag_ns <= one->end_ns + SLACK_NS &&
           (!(party->is_mixed || is_assumed) ||
            fabs((double)(one->end_ns - other->end_ns - lag_ns)) <=
                fmax(ENDS_APART_NS, ENDS_APART_SHARE * shorter_ns));
}

static bool is_nearer(const struct call *one, const struct call *new, const struct call *old,
                      int64_t lag_ns)
{
    int64_t end_ns = one->op->row->end_ns - lag_ns;
    return calls_fit(one, new) &&
           2 * llabs(new->op->row->end_ns - end_ns) < llabs(old->op->row->end_ns - end_ns);
}

/* Whether the call after one of the two ends much nearer to the other. */
static bool has_nearer(const struct member *founder, size_t i, const struct member *member,
                       size_t j, int64_t lag_ns)
{
    const struct call *a = &founder->calls.items[i], *b = &member->calls.items[j];
    return (j + 1 < member->calls.count && is_nearer(a, b + 1, b, lag_ns)) ||
           (i + 1 < founder->calls.count && is_nearer(b, a + 1, a, -lag_ns));
}

/* Either may lack a call, so where two are not one, that which ends first is passed over. */
static void pair_up(struct gpu_trace *trace, const struct party *party,
                    const struct member *founder, const struct member *member, int32_t first_new)
{
    const struct gpu_rank *rank = &trace->ranks.items[member->rank];
    int64_t lag_ns = rank->offset_ns - trace->ranks.items[founder->rank].offset_ns;
    ptrdiff_t shift = member->shift - founder->shift;
    bool is_whole = member->calls.count == founder->calls.count || party_is_on_host(party);
    for (size_t i = is_whole && shift < 0 ? (size_t)-shift : 0,
                j = is_whole && shift > 0 ? (size_t)shift : 0;
         i < founder->calls.count && j < member->calls.count;) {
        const struct call *a = &founder->calls.items[i], *b = &member->calls.items[j];
        bool is_a_taken = a->op->collective < first_new, is_b_taken = b->op->collective != NO_ROW;
        if (is_a_taken || is_b_taken) {
            i += is_a_taken;
            j += is_b_taken;
        } else if (are_one(party, a, b, lag_ns) &&
                   (is_whole || !has_nearer(founder, i, member, j, lag_ns))) {
            join(trace, a->op->collective, rank, b);
            i++, j++;
        } else if (a->op->row->end_ns < b->op->row->end_ns + lag_ns) {
            i++;
        } else {
            j++;
        }
    }
}

/* Each of the founder's calls that has none yet begins a collective, which the others may join. */
static void found_collectives(struct gpu_trace *trace, const struct party *party,
                              const struct member *founder)
{
    int32_t first_new = (int32_t)trace->collectives.count;
    array_each (call, &founder->calls)
        if (call->op->collective == NO_ROW)
            add_collective(trace, &trace->ranks.items[founder->rank], call,
                           collective_names[call->type], (int32_t)trace->groups.count - 1);
    array_each (member, &party->members)
        if (member != founder && (int32_t)trace->collectives.count > first_new)
            pair_up(trace, party, founder, member, first_new);
}

static void match_party(struct gpu_trace *trace, const struct party *party)
{
    int64_t size = party->key.size || party->is_mixed ? party->key.size : trace->world_size;
    struct gpu_group *group = array_push(&trace->groups);
    *group = (struct gpu_group){party->key.name, size, party->is_mixed};
    array_each (member, &party->members)
        *array_push(&group->members) = member->rank;
    found_collectives(trace, party, party->leader);
    array_each (member, &party->members)
        found_collectives(trace, party, member);
}

static void settle_sizes(const struct gpu_trace *trace, struct gpu_collective *collective)
{
    int64_t stated = collective->group == NO_ROW ? 2 : trace->groups.items[collective->group].size;
    collective->size = stated > collective->members ? stated : collective->members;
    if (collective->type == BARRIER)
        collective->bytes = 0;
    else if (collective->bytes > 0 &&
             (collective->type == ALL_GATHER || collective->type == GATHER))
        collective->bytes =
            (int64_t)fmin(0x1p56, (double)collective->bytes * (double)collective->size);
}

static void add_unpaired(struct gpu_trace *trace, struct gpu_rank *rank)
{
    array_each (op, &rank->ops) {
        struct activity_collective_row details = {0};
        if (op->use != USE_COMMUNICATION || op->collective != NO_ROW)
            continue;
        struct call call = describe(trace, op, &details);
        add_collective(trace, rank, &call, name_of(trace, &call, details.name), NO_ROW);
    }
}

void gpu_match_collectives(struct gpu_trace *trace)
{
    struct map parties = MAP_OF(struct party);
    array_each (rank, &trace->ranks)
        array_each (op, &rank->ops)
            if (op->use == USE_COMMUNICATION)
                enrol(trace, &parties, (int32_t)(rank - trace->ranks.items), op);
    find_mixed_parties(trace, &parties);
    parties_align(trace, &parties);
    map_each (struct party, party, &parties) {
        match_party(trace, party);
        array_each (member, &party->members)
            array_free(&member->calls);
        array_free(&party->members);
    }
    map_free(&parties);
    array_each (rank, &trace->ranks)
        add_unpaired(trace, rank);
    array_each (collective, &trace->collectives)
        settle_sizes(trace, collective);
}

bool gpu_is_matched(const struct gpu_trace *trace, const struct gpu_collective *collective)
{
    const struct gpu_group *group =
        collective->group == NO_ROW ? NULL : &trace->groups.items[collective->group];
    return group && !group->is_mixed && (size_t)collective->members == group->members.count &&
           (needs_all_members(collective->type) ||
            collective->last_start_ns <= collective->first_end_ns);
}
