/* The hottest path round a loop, and the bounds on its speed. */
#ifndef FIRN_SYMBOLS_LOOPS_PATH_H
#define FIRN_SYMBOLS_LOOPS_PATH_H

#include "decode/bounds.h"
#include "decode/pipeline.h"
#include "symbols/binary.h"
#include "symbols/loops/flow.h"

struct sampled_flow {
    const struct binary *binary;
    const struct flow *flow;
    const double *samples; /* of each block */
};

/* Of the innermost loop around the block. False if there is none, or it is too long to study. */
bool path_bounds(struct bounds *bounds, const struct sampled_flow *code, size_t block,
                 const struct pipeline *pipeline);

#endif
