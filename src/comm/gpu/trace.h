/* A run's activities as each rank's work, with the collectives matched across ranks. The analysis
 * and the replay both start from here. In a trace without a GPU, the operators are the work. */
#ifndef FIRN_COMM_GPU_TRACE_H
#define FIRN_COMM_GPU_TRACE_H

#include "comm/gpu/meanings.h"

/* A kernel, a copy, one of gloo's collectives, or without a GPU an operator. */
struct gpu_op {
    int64_t issue_ns; /* when the host asked for it */
    const struct activity_row *row;
    const struct activity_row *launch; /* the call or operator that did; may be NULL */
    enum activity_use use;
    int32_t collective; /* its index, if it communicates */
};

typedef ARRAY(const struct activity_row *) activity_list;

struct gpu_rank {
    int64_t id;
    int64_t offset_ns;         /* added to its times, this gives those of the job's clock */
    int64_t first_ns, last_ns; /* of its work and its steps */
    ARRAY(struct gpu_op) ops;  /* in the order of issue */
    activity_list host;        /* all of its threads' activities, by their start */
    activity_list operators;   /* the outermost ones in which a thread works, by their start */
    activity_list waits; /* the calls in which a launching thread waits for the GPU, by their end */
    ARRAY(const struct span_row *) steps; /* in order of time */
};

struct gpu_group {
    const char *name; /* NULL if the trace does not tell */
    int64_t size;     /* with the ranks that have no trace; 0 if it is unknown */
    bool is_mixed;    /* it stands for several, whose collectives only their times tell apart */
    ARRAY(int32_t) members; /* those with a trace, as indices into the trace's ranks */
};

#define POINT_TO_POINT "SendRecv"

/* One operation, across those of its members that could be matched. */
struct gpu_collective {
    enum collective type;
    const char *name;
    int32_t group; /* its index; NO_ROW without a type */
    int32_t members;
    int64_t size;  /* of its group */
    int64_t bytes; /* as nccl-tests count them; or UNKNOWN_BYTES */
    int64_t late_rank;
    int64_t last_start_ns, first_end_ns; /* on the job's clock */
};

struct gpu_trace {
    const struct pivot *pivot;
    struct meaning *meanings;
    bool has_device;
    int64_t world_size;
    /* Of the work and the steps, had the ranks begun together. Their profilers do not. */
    int64_t length_ns;
    int64_t steps;                /* the most of any rank */
    ARRAY(struct gpu_rank) ranks; /* those with work, in order */
    ARRAY(struct gpu_group) groups;
    ARRAY(struct gpu_collective) collectives;
    struct pool strings;
};

/* Borrows the pivot. */
void gpu_trace_open(struct gpu_trace *trace, const struct pivot *pivot);
void gpu_trace_close(struct gpu_trace *trace);
/* A step of gpu_trace_open, which also aligns the ranks' clocks. */
void gpu_match_collectives(struct gpu_trace *trace);

static inline const struct meaning *meaning_of(const struct gpu_trace *trace,
                                               const struct activity_row *row)
{
    return &trace->meanings[row->name];
}

static inline const struct activity_row *cause_of(const struct gpu_trace *trace,
                                                  const struct activity_row *row)
{
    return row->cause == NO_ROW ? NULL : &trace->pivot->activities.items[row->cause];
}

static inline const struct gpu_collective *collective_of(const struct gpu_trace *trace,
                                                         const struct gpu_op *op)
{
    return &trace->collectives.items[op->collective];
}

/* Whether its members can wait for each other in a replay. Otherwise each keeps all its time. */
bool gpu_is_matched(const struct gpu_trace *trace, const struct gpu_collective *collective);

/* The innermost activity of this use among `row` and those around it. Accepts and may give NULL. */
const struct activity_row *gpu_find_around(const struct gpu_trace *trace,
                                           const struct activity_row *row, enum activity_use use);
/* When the last member had come, on the rank's clock, and within the op's own time. Until then the
 * op waits, and from then on it transfers. */
int64_t gpu_transfer_start_ns(const struct gpu_trace *trace, const struct gpu_rank *rank,
                              const struct gpu_op *op);
/* The bytes that pass each link of an ideal ring, over those of the collective. Times the
 * collective's own rate, that is the bus bandwidth of nccl-tests. */
double gpu_bus_factor(const struct gpu_collective *collective);

#endif
