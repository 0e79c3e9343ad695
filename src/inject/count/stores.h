/* On Intel's cores, any breakpoint makes all of a thread's stores across a cache line ten times
 * slower. This tells how much that could cost a block. */
#ifndef FIRN_INJECT_COUNT_STORES_H
#define FIRN_INJECT_COUNT_STORES_H

#include "inject/count/discover.h"

void stores_study(struct block *block, const struct step *first, bool is_loop);
/* The thread stands in the block, in the original. */
void stores_observe(struct block *block, const ucontext_t *context);
/* Nothing, if its vector stores have always been seen aligned. */
struct store_delay stores_delay(const struct block *block);

#endif
