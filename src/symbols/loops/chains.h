/* The chains of dependence that a loop carries from one pass to the next. */
#ifndef FIRN_SYMBOLS_LOOPS_CHAINS_H
#define FIRN_SYMBOLS_LOOPS_CHAINS_H

#include "decode/bounds.h"
#include "decode/pipeline.h"

/* Fills in what `bounds` tells of chains, divisors and addresses. The path is one pass. */
void chains_find(struct bounds *bounds, const struct effect *path, size_t length,
                 const struct pipeline *pipeline);

#endif
