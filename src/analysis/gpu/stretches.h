/* One rank's span on its GPU, cut into stretches by what runs. */
#ifndef FIRN_ANALYSIS_GPU_STRETCHES_H
#define FIRN_ANALYSIS_GPU_STRETCHES_H

#include "comm/gpu/trace.h"

/* Where several kinds of work run at once, the first of these counts. */
enum gpu_state {
    GPU_OVERLAPPING, /* it computes and communicates */
    GPU_COMPUTING,
    GPU_TRANSFERRING,
    GPU_AWAITING_RANKS,
    GPU_COPYING,
    GPU_IDLE,
    GPU_STATE_COUNT,
};

struct gpu_stretch {
    int64_t end_ns, start_ns; /* searches go by the end */
    enum gpu_state state;
    const struct gpu_op *next; /* of an idle stretch: the op that ends it */
};

/* In order of time, without gaps. */
typedef ARRAY(struct gpu_stretch) gpu_stretch_list;

/* Beside a GPU, gloo's collectives are the host's work. */
static inline bool is_in_span(const struct gpu_trace *trace, const struct gpu_op *op)
{
    return !trace->has_device || is_on_device(meaning_of(trace, op->row)->kind);
}

gpu_stretch_list gpu_stretches_of(const struct gpu_trace *trace, const struct gpu_rank *rank);

#endif
