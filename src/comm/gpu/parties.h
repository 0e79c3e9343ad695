/* A party holds the calls that ranks make in what seems to be one process group, while they are
 * being matched. */
#ifndef FIRN_COMM_GPU_PARTIES_H
#define FIRN_COMM_GPU_PARTIES_H

#include "base/map.h"
#include "comm/gpu/trace.h"

/* One rank's op, with what it tells of its collective. */
struct call {
    struct gpu_op *op;
    enum collective type;
    int64_t bytes; /* that it puts in */
};

struct member {
    int32_t rank; /* its index */
    ARRAY(struct call) calls;
    ptrdiff_t shift; /* its call i + shift goes with the leader's call i, if none is missing */
};

struct party {
    struct party_key {
        const char *name, *members, *library; /* pooled, or NULL */
        int64_t size;                         /* 0 if it is not told */
    } key;
    bool is_mixed; /* it may hold several groups, which the trace does not tell apart */
    ARRAY(struct member) members;
    const struct member *leader; /* one with the most calls */
};

/* A library such as gloo loses calls only at a trace's edges, and its members end far apart. */
bool party_is_on_host(const struct party *party);
bool calls_fit(const struct call *a, const struct call *b);
/* With a root, a member may be done before another has begun. */
bool needs_all_members(enum collective type);
/* Chooses each party's leader and shifts, and sets the ranks' clocks. */
void parties_align(struct gpu_trace *trace, struct map *parties);

#endif
