#include "comm/gpu/replay.h"

#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "comm/workload.h"

#define LEAST_VARIETY 0.01 /* of the sizes, for them to tell the latency */
#define USUAL_HOP_SECONDS 2e-6
/* A longer time is rather that of the bytes, or of a busy CPU. */
#define LONGEST_HOP_SECONDS 20e-6

void gpu_replay_open(struct gpu_replay *replay, const struct pivot *pivot)
{
    *replay = (struct gpu_replay){0};
    gpu_trace_open(&replay->trace, pivot);
    replay->ranks = (int32_t)replay->trace.ranks.count;
}

void gpu_replay_close(struct gpu_replay *replay)
{
    gpu_trace_close(&replay->trace);
    free(replay->speeds);
}

const char *gpu_replay_obstacle(const struct gpu_replay *replay)
{
    const struct gpu_trace *trace = &replay->trace;
    if (!trace->groups.count)
        return "it has no collective, so nothing tells what its ranks would exchange";
    array_each (group, &trace->groups)
        if (group->size < trace->world_size || group->members.count < trace->ranks.count)
            return "some of its collectives are among a part of the ranks, as in tensor "
                   "parallelism";
    array_each (collective, &trace->collectives)
        if (text_equal(collective->name, POINT_TO_POINT))
            return "it sends from rank to rank, as a pipeline does";
    return NULL;
}

/* Where a root was done before another member began, making it wait could end in a deadlock. */
bool gpu_is_modelled(const struct gpu_replay *replay, const struct gpu_collective *collective)
{
    return gpu_is_matched(&replay->trace, collective) && collective->bytes >= 0 &&
           collective->bytes <= MOST_TRANSFER_BYTES &&
           (replay->is_scaled || replay->mode != REPLAY_ON_NETWORK ||
            collective->members >= collective->size);
}

static double hops_of(const struct gpu_collective *collective)
{
    double others = (double)(collective->size - 1);
    return collective->type == ALL_REDUCE || collective->type == BARRIER          ? 2 * others
           : collective->type == ALL_GATHER || collective->type == REDUCE_SCATTER ? others
                                                                                  : 1;
}

/* Least squares of seconds = hops * hop_seconds + bytes / rate. The hop's time is then held to what
 * is possible, and the rate keeps the sum of all times true. */
bool gpu_fit_link(const struct gpu_replay *replay, double *bytes_per_second,
                  double *latency_seconds)
{
    const struct gpu_trace *trace = &replay->trace;
    enum {
        HOPS,
        BYTES,
        SECONDS,
        TERMS
    };
    double sums[TERMS] = {0}, products[TERMS][TERMS] = {0}, longest_hop = LONGEST_HOP_SECONDS;
    array_each (rank, &trace->ranks) {
        array_each (op, &rank->ops) {
            const struct gpu_collective *collective =
                op->use == USE_COMMUNICATION ? collective_of(trace, op) : NULL;
            if (!collective || !gpu_is_modelled(replay, collective) || collective->size < 2)
                continue;
            const double own[TERMS] = {
                hops_of(collective), (double)collective->bytes * gpu_bus_factor(collective),
                seconds_of(op->row->end_ns - gpu_transfer_start_ns(trace, rank, op))};
            for (int i = 0; i < TERMS; i++) {
                sums[i] += own[i];
                for (int j = 0; j < TERMS; j++)
                    products[i][j] += own[i] * own[j];
            }
            longest_hop =
                own[SECONDS] > 0 ? fmin(longest_hop, own[SECONDS] / own[HOPS]) : longest_hop;
        }
    }
    if (!(sums[BYTES] > 0 && sums[SECONDS] > 0))
        return false;
    double most = products[HOPS][HOPS] * products[BYTES][BYTES],
           determinant = most - products[HOPS][BYTES] * products[HOPS][BYTES],
           hop = determinant > LEAST_VARIETY * most
                     ? (products[HOPS][SECONDS] * products[BYTES][BYTES] -
                        products[BYTES][SECONDS] * products[HOPS][BYTES]) /
                           determinant
                     : USUAL_HOP_SECONDS;
    hop = fmin(fmax(0, hop), fmin(longest_hop, sums[SECONDS] / sums[HOPS] / 2));
    *bytes_per_second = sums[BYTES] / (sums[SECONDS] - sums[HOPS] * hop);
    *latency_seconds = hop / 2; /* a hop has two links */
    return true;
}
