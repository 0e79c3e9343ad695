/* How long a kind of x86-64 core takes for an instruction. The figures are rounded from the
 * vendors' optimisation manuals and from uops.info. */
#ifndef FIRN_DECODE_PIPELINE_H
#define FIRN_DECODE_PIPELINE_H

#include "decode/effect.h"

/* Cycles, for scalar double precision. */
struct division {
    double latency, occupancy;
};

struct pipeline {
    const char *cores; /* patterns for the names of microarchitectures */
    double width;      /* instructions that it starts in a cycle */
    double loads, stores, multipliers, float_units;
    int vector_bits; /* of its arithmetic units; a wider instruction takes several turns */
    int divider_bits;
    double add_latency, multiply_latency, fma_latency;
    struct division divide, root, integer_divide[2]; /* of 32 and of 64 bits */
    double denormal_cycles; /* for a product or quotient with a denormal operand or result */
};

enum {
    LOAD_LATENCY = 5, /* from L1, or from a store that is still on its way */
    ATOMIC_LATENCY = 18,
};

/* That of a common server core for NULL, and for a name that the table lacks. */
const struct pipeline *pipeline_of(const char *microarchitecture);
/* From its inputs to its result, without loading an operand. */
double pipeline_latency(const struct pipeline *pipeline, const struct effect *effect);
/* For how long it keeps the divider from starting another. */
double pipeline_divider_cycles(const struct pipeline *pipeline, const struct effect *effect);

#endif
