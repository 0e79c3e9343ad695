#include "analysis/gpu/stretches.h"

/* Whether a collective waits or transfers is not known if no other member's part is in the trace.
 */
#define UNMATCHED GPU_STATE_COUNT

struct edge {
    int64_t time_ns;
    const struct gpu_op *op;
    enum gpu_state state;
    int change;
};

typedef ARRAY(struct edge) edge_list;

/* At one moment, starts come before ends, so that nothing seems idle between two ops that touch. */
static int by_time(const void *a_pointer, const void *b_pointer)
{
    const struct edge *a = a_pointer, *b = b_pointer;
    int order = COMPARE(a->time_ns, b->time_ns);
    order = order ? order : COMPARE(b->change, a->change);
    return order ? order : COMPARE(a->op, b->op);
}

static void add_edges(edge_list *edges, const struct gpu_op *op, enum gpu_state state,
                      int64_t start_ns, int64_t end_ns)
{
    *array_push(edges) = (struct edge){start_ns, op, state, 1};
    *array_push(edges) = (struct edge){end_ns, op, state, -1};
}

static enum gpu_state state_of(const int open[UNMATCHED + 1])
{
    if (open[GPU_COMPUTING] &&
        (open[GPU_TRANSFERRING] || open[GPU_AWAITING_RANKS] || open[UNMATCHED]))
        return GPU_OVERLAPPING;
    if (open[UNMATCHED] && !open[GPU_AWAITING_RANKS])
        return GPU_TRANSFERRING;
    enum gpu_state state = GPU_COMPUTING;
    while (state < GPU_IDLE && !open[state])
        state++;
    return state;
}

gpu_stretch_list gpu_stretches_of(const struct gpu_trace *trace, const struct gpu_rank *rank)
{
    edge_list edges = {0};
    array_each (op, &rank->ops) {
        if (!is_in_span(trace, op))
            continue;
        if (op->use == USE_COMMUNICATION && collective_of(trace, op)->members < 2) {
            add_edges(&edges, op, UNMATCHED, op->row->start_ns, op->row->end_ns);
        } else if (op->use == USE_COMMUNICATION) {
            int64_t transfer_ns = gpu_transfer_start_ns(trace, rank, op);
            add_edges(&edges, op, GPU_AWAITING_RANKS, op->row->start_ns, transfer_ns);
            add_edges(&edges, op, GPU_TRANSFERRING, transfer_ns, op->row->end_ns);
        } else {
            add_edges(&edges, op, op->use == USE_COPY ? GPU_COPYING : GPU_COMPUTING,
                      op->row->start_ns, op->row->end_ns);
        }
    }
    array_sort_by_key(&edges, by_time);
    gpu_stretch_list stretches = {0};
    int open[UNMATCHED + 1] = {0};
    if (!trace->has_device && edges.count && rank->first_ns < edges.items->time_ns)
        *array_push(&stretches) =
            (struct gpu_stretch){edges.items->time_ns, rank->first_ns, GPU_IDLE, edges.items->op};
    array_each (edge, &edges) {
        if (edge > edges.items && edge->time_ns > edge[-1].time_ns)
            *array_push(&stretches) =
                (struct gpu_stretch){edge->time_ns, edge[-1].time_ns, state_of(open), edge->op};
        open[edge->state] += edge->change;
    }
    array_free(&edges);
    return stretches;
}
