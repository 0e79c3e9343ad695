#ifndef FIRN_DECODE_WORK_H
#define FIRN_DECODE_WORK_H

#include <stdint.h>

/* What an event counts. These names are stored in runs. */
#define WORK_DOUBLE "flops_dp"
#define WORK_SINGLE "flops_sp"
#define WORK_HALF "flops_hp"
#define WORK_FLOPS "flops" /* of any precision */
#define WORK_DRAM "dram_bytes"

/* What executing some instructions once adds up to. */
struct work {
    int64_t instructions, flops_double, flops_single, flops_half, bytes;
    int64_t arithmetic, vector_arithmetic; /* floating-point instructions */
    int64_t vector_bits;                   /* of the widest of those */
    int64_t gathers, divides, square_roots, calls;
    int64_t masked;    /* masks, and the compares and blends that stand for a branch */
    int64_t uncounted; /* x87, dpps and dppd, AMX, repeated string operations */
};

static inline int64_t work_flops(const struct work *work)
{
    return work->flops_double + work->flops_single + work->flops_half;
}

void work_add(struct work *sum, const struct work *more);

#endif
