/* What each op and each of the host's waits depends on. A trace has times and few dependencies, so
 * they are inferred from PyTorch's habits and from what ended just before something began. Only
 * what held in the measurement is assumed, and time that nothing explains is kept as it was. */
#include "base/clock.h"
#include "base/map.h"
#include "base/text.h"
#include "comm/gpu/nodes.h"

#define TIGHT_NS 30000 /* an op that starts so soon after another's end has waited for it */
/* A launch blocks while the driver's queue is full. */
#define BLOCKED_LAUNCH_NS 50000
#define DEEP_QUEUE_NS NS_PER_MS

struct placed_op {
    int64_t end_ns; /* never before that of the one before it */
    int64_t id;
    const struct gpu_op *op;
};

/* A stream, or one of gloo's threads. */
struct lane {
    int64_t key; /* its track */
    ARRAY(struct placed_op) ops;
    size_t joined; /* so many of them the host has waited for */
    bool is_on_host;
};

struct builder {
    struct node_writer writer;
    const struct gpu_trace *trace;
    const struct gpu_rank *rank;
    struct map lanes;
    node_list host_after, after;
    int64_t host_ns; /* the measured time that the host's chain has reached */
    int64_t operator_end_ns;
    size_t next_wait, next_row, next_operator, next_faster;
    bool awaits_collectives; /* the next kernel that computes needs those that are done */
};

/* What goes from the host's time between two moments, as functions are made faster. */
static int64_t saved_ns(struct builder *builder, int64_t from_ns, int64_t until_ns)
{
    const double *speeds = builder->writer.replay->speeds;
    const activity_list *host = &builder->rank->host;
    double saved = 0;
    for (; speeds && builder->next_faster < host->count &&
           host->items[builder->next_faster]->start_ns < until_ns;
         builder->next_faster++) {
        const struct activity_row *row = host->items[builder->next_faster];
        int64_t start_ns = row->start_ns > from_ns ? row->start_ns : from_ns,
                end_ns = row->end_ns < until_ns ? row->end_ns : until_ns;
        if (speeds[row->name] <= 1 || end_ns <= start_ns)
            continue;
        saved += (double)(end_ns - start_ns) * (1 - 1 / speeds[row->name]);
        from_ns = end_ns;
        if (row->end_ns > until_ns)
            break;
    }
    return (int64_t)saved;
}

static void advance_host(struct builder *builder, const char *name, int64_t until_ns)
{
    if (until_ns <= builder->host_ns && builder->host_after.count <= 1)
        return;
    int64_t ns = until_ns > builder->host_ns ? until_ns - builder->host_ns : 0,
            id = nodes_add_host(&builder->writer, name,
                                ns - (ns ? saved_ns(builder, builder->host_ns, until_ns) : 0),
                                &builder->host_after);
    node_list_add(&builder->host_after, id);
    builder->host_ns += ns;
}

/* The lane's last op that had ended by then, or NULL. */
static const struct placed_op *ended_by(const struct lane *lane, int64_t time_ns)
{
    size_t count = array_count_below(lane->ops.items, lane->ops.count, sizeof *lane->ops.items,
                                     (uint64_t)time_ns + 1);
    return count ? &lane->ops.items[count - 1] : NULL;
}

/* The host's time from `since_ns` to the op's end is waiting, which the replay works out anew. */
static void join_host(struct builder *builder, struct lane *lane, const struct placed_op *placed,
                      int64_t since_ns)
{
    size_t count = (size_t)(placed - lane->ops.items) + 1;
    if (count <= lane->joined)
        return;
    if (since_ns > builder->host_ns)
        advance_host(builder, "host", since_ns);
    node_list_add(&builder->host_after, placed->id);
    builder->host_ns = placed->end_ns > builder->host_ns ? placed->end_ns : builder->host_ns;
    lane->joined = count;
}

/* The trace does not tell for which stream a call waits. It is for those that ended meanwhile, and
 * never for one of collectives unless it is for the whole device. */
static void await_device(struct builder *builder, const struct activity_row *call, bool is_launch)
{
    bool is_for_all =
        text_matches_any(meaning_of(builder->trace, call)->name, "*DeviceSync* *CtxSync* *Free*");
    map_each (struct lane, lane, &builder->lanes) {
        const struct placed_op *last = lane->is_on_host ? NULL : ended_by(lane, call->end_ns);
        if (last && (last->end_ns > call->start_ns || is_for_all ||
                     (!is_launch && last->op->use != USE_COMMUNICATION)))
            join_host(builder, lane, last, call->start_ns);
    }
}

/* A wait for gloo leaves no trace but a gap between two operators. DDP waits for its gradients only
 * after the backward pass. `next` is the operator after the gap, or NULL at the end. */
static void await_gloo(struct builder *builder, const struct activity_row *next)
{
    const struct gpu_trace *trace = builder->trace;
    bool is_in_backward =
        gpu_find_around(trace, next, USE_BACKWARD) || gpu_find_around(trace, next, USE_GRADIENT);
    map_each (struct lane, lane, &builder->lanes) {
        const struct placed_op *last =
            lane->is_on_host ? ended_by(lane, next ? next->start_ns : INT64_MAX - 1) : NULL;
        if (last && !(is_in_backward && gpu_find_around(trace, last->op->launch, USE_GRADIENT)))
            join_host(builder, lane, last, builder->operator_end_ns);
    }
}

/* Within the call that starts a collective, it is the collective's stream that waits. */
static bool lets_compute_wait(const struct gpu_trace *trace, const struct activity_row *row)
{
    enum activity_use use = meaning_of(trace, row)->use;
    return use == USE_AWAIT || (use == USE_STREAM_WAIT && !gpu_find_around(trace, row, USE_ISSUE) &&
                                !gpu_find_around(trace, row, USE_GRADIENT));
}

/* Takes in what the host has done up to this moment. */
static void follow_host(struct builder *builder, int64_t until_ns)
{
    const struct gpu_rank *rank = builder->rank;
    for (; builder->next_operator < rank->operators.count &&
           rank->operators.items[builder->next_operator]->start_ns <= until_ns;
         builder->next_operator++) {
        const struct activity_row *row = rank->operators.items[builder->next_operator];
        await_gloo(builder, row);
        builder->operator_end_ns =
            row->end_ns > builder->operator_end_ns ? row->end_ns : builder->operator_end_ns;
    }
    for (; builder->next_wait < rank->waits.count &&
           rank->waits.items[builder->next_wait]->end_ns <= until_ns;
         builder->next_wait++)
        await_device(builder, rank->waits.items[builder->next_wait], false);
    for (; builder->next_row < rank->host.count &&
           rank->host.items[builder->next_row]->start_ns < until_ns;
         builder->next_row++)
        builder->awaits_collectives |=
            lets_compute_wait(builder->trace, rank->host.items[builder->next_row]);
}

/* The op of another stream for which this one waits, or NULL. Its own stream and the host let it
 * start at `ready_ns`. */
static const struct placed_op *awaited_in(const struct builder *builder, const struct lane *lane,
                                          const struct gpu_op *op, int64_t ready_ns)
{
    const struct placed_op *last = ended_by(lane, op->row->start_ns);
    if (!last)
        return NULL;
    bool communicates = last->op->use == USE_COMMUNICATION,
         is_tight = last->end_ns > ready_ns && op->row->start_ns - last->end_ns <= TIGHT_NS,
         is_its_input = op->use == USE_COMMUNICATION && !communicates &&
                        last == &lane->ops.items[lane->ops.count - 1],
         is_needed = op->use == USE_COMPUTE && communicates && builder->awaits_collectives;
    return is_tight || is_its_input || is_needed ? last : NULL;
}

static void place_op(struct builder *builder, const struct gpu_op *op)
{
    struct lane *own = map_add(&builder->lanes, &op->row->track, NULL);
    const struct placed_op *before = own->ops.count ? &own->ops.items[own->ops.count - 1] : NULL;
    own->is_on_host = meaning_of(builder->trace, op->row)->kind == ACTIVITY_COLLECTIVE;
    int64_t before_ns = before ? before->end_ns : 0,
            free_ns = before_ns > builder->host_ns ? before_ns : builder->host_ns,
            ready_ns = free_ns;
    array_each (id, &builder->host_after)
        node_list_add(&builder->after, *id);
    node_list_add(&builder->after, before ? before->id : NO_ROW);
    map_each (struct lane, lane, &builder->lanes) {
        const struct placed_op *awaited = lane == own || lane->is_on_host || own->is_on_host
                                              ? NULL
                                              : awaited_in(builder, lane, op, free_ns);
        node_list_add(&builder->after, awaited ? awaited->id : NO_ROW);
        ready_ns = awaited && awaited->end_ns > ready_ns ? awaited->end_ns : ready_ns;
    }
    builder->awaits_collectives &= op->use != USE_COMPUTE;
    if (op->row->start_ns > ready_ns)
        node_list_add(&builder->after,
                      nodes_add_host(&builder->writer, "latency", op->row->start_ns - ready_ns,
                                     &builder->after));
    int64_t id = nodes_add_op(&builder->writer, op, &builder->after);
    *array_push(&own->ops) =
        (struct placed_op){op->row->end_ns > before_ns ? op->row->end_ns : before_ns, id, op};
}

/* A graph has many ops for one launch, of which the first tells. */
static bool met_full_queue(const struct gpu_rank *rank, const struct gpu_op *op)
{
    const struct activity_row *launch = op->launch;
    return launch && op->use != USE_COPY && (op == rank->ops.items || op[-1].launch != launch) &&
           launch->end_ns - launch->start_ns > BLOCKED_LAUNCH_NS &&
           op->row->start_ns - launch->end_ns > DEEP_QUEUE_NS;
}

static void issue(struct builder *builder, const struct gpu_op *op)
{
    follow_host(builder, op->issue_ns);
    advance_host(builder, "host", op->issue_ns);
    if (op->row == op->launch) {
        advance_host(builder, meaning_of(builder->trace, op->row)->name, op->row->end_ns);
        return;
    }
    if (met_full_queue(builder->rank, op)) {
        await_device(builder, op->launch, true);
        advance_host(builder, "host", builder->host_ns);
    }
    place_op(builder, op);
}

void gpu_replay_write(const struct gpu_replay *replay, int32_t rank, struct buffer *out)
{
    const struct gpu_rank *source =
        &replay->trace.ranks.items[(size_t)rank % replay->trace.ranks.count];
    struct builder builder = {{replay, source, rank, chakra_begin_trace(out)},
                              &replay->trace,
                              source,
                              MAP_OF(struct lane),
                              .host_ns = source->first_ns};
    nodes_add_groups(&builder.writer);
    array_each (op, &source->ops)
        issue(&builder, op);
    follow_host(&builder, INT64_MAX);
    await_gloo(&builder, NULL);
    advance_host(&builder, "host",
                 source->steps.count ? source->steps.items[source->steps.count - 1]->end_ns : 0);
    advance_host(&builder, "host",
                 source->waits.count ? source->waits.items[source->waits.count - 1]->end_ns : 0);
    map_each (struct lane, lane, &builder.lanes)
        array_free(&lane->ops);
    map_free(&builder.lanes);
    array_free(&builder.host_after);
    array_free(&builder.after);
}
