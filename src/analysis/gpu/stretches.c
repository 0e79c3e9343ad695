#include "analysis/gpu/stretches.h"

#include "base/memory.h"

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

static enum gpu_state state_of(const int open[GPU_STATE_COUNT])
{
    if (open[GPU_COMPUTING] && (open[GPU_TRANSFERRING] || open[GPU_AWAITING_RANKS]))
        return GPU_OVERLAPPING;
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
        if (op->use == USE_COMMUNICATION) {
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
    int open[GPU_STATE_COUNT] = {0};
    array_each (edge, &edges) {
        if (edge > edges.items && edge->time_ns > edge[-1].time_ns)
            *array_push(&stretches) =
                (struct gpu_stretch){edge[-1].time_ns, edge->time_ns, state_of(open), edge->op};
        open[edge->state] += edge->change;
    }
    array_free(&edges);
    return stretches;
}

int64_t *gpu_done_times(const struct gpu_trace *trace, const struct gpu_rank *rank,
                        int64_t first_ns)
{
    int64_t *done_ns = memory_new(rank->ops.count + 1, sizeof *done_ns), *last = done_ns;
    *last = first_ns;
    array_each (op, &rank->ops) {
        last[1] = is_in_span(trace, op) && op->row->end_ns > *last ? op->row->end_ns : *last;
        last++;
    }
    return done_ns;
}

int64_t gpu_done_at(const struct gpu_rank *rank, const int64_t *done_ns, int64_t host_ns)
{
    return done_ns[array_count_below(rank->ops.items, rank->ops.count, sizeof *rank->ops.items,
                                     (uint64_t)host_ns)];
}
