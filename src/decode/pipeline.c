#include "decode/pipeline.h"

#include <math.h>

#include "base/text.h"

#define SINGLE_PRECISION 0.75 /* of a double's time in the divider */
enum {
    INTEGER_MULTIPLY_LATENCY = 3,
    GATHER_LATENCY = 20,
};

/* clang-format off */
static const struct pipeline pipelines[] = {
    /*                    width  ports       bits      latencies divide     root       integer divides       denormal */
    {"Skylake*",              4, 2, 1, 2, 2, 512, 128, 4, 4, 4, {14, 4},   {18, 6},   {{26, 6}, {42, 24}}, 150},
    {"*Rapids",               6, 3, 2, 2, 3, 512, 128, 2, 4, 4, {14, 4},   {18, 6},   {{12, 6}, {16, 10}}, 150},
    {"Sierra*",               6, 2, 2, 2, 2, 128,  64, 3, 4, 4, {13, 8},   {19, 12},  {{12, 6}, {18, 10}}, 150},
    {"Zen?2",                 5, 2, 1, 2, 4, 256, 256, 3, 3, 5, {13, 5},   {20, 8.5}, {{22, 22}, {30, 30}}, 2},
    {"Zen?3 Zen?4",           6, 2, 1, 2, 4, 256, 256, 3, 3, 4, {13, 4.5}, {20, 8.5}, {{10, 6}, {14, 7}},  2},
    {"Zen?5",                 8, 2, 2, 2, 4, 512, 512, 2, 3, 4, {13, 5},   {20, 9},   {{10, 6}, {14, 7}},  2},
    {"*" /* as Ice Lake */,   5, 2, 2, 2, 2, 512, 128, 4, 4, 4, {14, 4},   {18, 6},   {{12, 6}, {16, 10}}, 150},
};
/* clang-format on */

const struct pipeline *pipeline_of(const char *microarchitecture)
{
    const struct pipeline *pipeline = pipelines;
    while (!text_matches_any(microarchitecture ? microarchitecture : "unknown", pipeline->cores))
        pipeline++;
    return pipeline;
}

static struct division division_of(const struct pipeline *pipeline, const struct effect *effect)
{
    if (effect->operation == OPERATION_DIVIDE)
        return pipeline->integer_divide[effect->sources[1].bytes == 8];
    if (effect->operation != OPERATION_FLOAT_DIVIDE && effect->operation != OPERATION_FLOAT_ROOT)
        return (struct division){0};
    struct division one =
        effect->operation == OPERATION_FLOAT_ROOT ? pipeline->root : pipeline->divide;
    double scale = effect->instruction.work.flops_double ? 1 : SINGLE_PRECISION,
           turns = fmax(1, (double)effect->vector_bits / pipeline->divider_bits);
    return (struct division){one.latency * scale, one.occupancy * scale * turns};
}

double pipeline_latency(const struct pipeline *pipeline, const struct effect *effect)
{
    if (effect->is_atomic)
        return ATOMIC_LATENCY;
    switch (effect->operation) {
    case OPERATION_NOTHING:
    case OPERATION_MOVE:
        return 0;
    case OPERATION_MULTIPLY:
        return INTEGER_MULTIPLY_LATENCY;
    case OPERATION_GATHER:
        return GATHER_LATENCY;
    case OPERATION_FLOAT_ADD:
        return pipeline->add_latency;
    case OPERATION_CONVERT:
    case OPERATION_FLOAT_COMPARE:
    case OPERATION_FLOAT_MULTIPLY:
        return pipeline->multiply_latency;
    case OPERATION_FLOAT_FMA:
        return pipeline->fma_latency;
    default:
        return fmax(1, division_of(pipeline, effect).latency);
    }
}

double pipeline_divider_cycles(const struct pipeline *pipeline, const struct effect *effect)
{
    return division_of(pipeline, effect).occupancy;
}
