/* A GPU timeline as Chakra traces. The host is one chain of computations, from which the ops branch
 * off where they are issued and which joins them where it waits. A collective has lost its waiting.
 */
#ifndef FIRN_COMM_GPU_REPLAY_H
#define FIRN_COMM_GPU_REPLAY_H

#include "base/buffer.h"
#include "comm/gpu/trace.h"

enum gpu_replay_mode {
    REPLAY_AS_MEASURED, /* each collective waits for its members, and then takes its own time */
    REPLAY_ON_NETWORK,
    REPLAY_FOR_EXPORT, /* as on a network, with nothing that only firn would understand */
};

struct gpu_replay {
    struct gpu_trace trace;
    enum gpu_replay_mode mode;
    /* The traced ranks, numbered anew. If it is scaled, they take turns to fill any number of
     * ranks, and every group has all of those. */
    int32_t ranks;
    bool is_scaled;
    /* For each name, how many times faster what lies within it is; or NULL. It is owned. */
    double *speeds;
};

/* Borrows the pivot. It is left as measured. */
void gpu_replay_open(struct gpu_replay *replay, const struct pivot *pivot);
void gpu_replay_close(struct gpu_replay *replay);
/* Why the job cannot be scaled as a data-parallel one, or NULL. */
const char *gpu_replay_obstacle(const struct gpu_replay *replay);
/* Whether the network carries it. Otherwise it keeps its transfer time. */
bool gpu_is_modelled(const struct gpu_replay *replay, const struct gpu_collective *collective);
/* The bandwidth and the latency of a switch's links, on which rings take as long as the measured
 * transfers did. False if no collective tells. */
bool gpu_fit_link(const struct gpu_replay *replay, double *bytes_per_second,
                  double *latency_seconds);
/* Replaces `out`. */
void gpu_replay_write(const struct gpu_replay *replay, int32_t rank, struct buffer *out);

#endif
