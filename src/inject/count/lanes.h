/* Counts the lanes that are active under a mask, and so the FLOPs whose results are kept. */
#ifndef FIRN_INJECT_COUNT_LANES_H
#define FIRN_INJECT_COUNT_LANES_H

#include "inject/count/discover.h"

bool lanes_can_count(const struct step *step);
/* Sets `masked_work` in the block's steps: the arithmetic that only that step's mask lets through.
 * Returns whether any has some. */
bool lanes_find_work(struct step *first);
/* Emits code that counts a step's active lanes, and takes their work from the block's counts. */
void lanes_count(struct arena *arena, struct block *block, const struct step *step);

#endif
