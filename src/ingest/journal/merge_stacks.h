#ifndef FIRN_INGEST_JOURNAL_MERGE_STACKS_H
#define FIRN_INGEST_JOURNAL_MERGE_STACKS_H

#include "run/pivot.h"

/* Merges rare stacks until at most `spare_frames` more are left than must be. It numbers the frames
 * anew, and keeps the sums of the stacks' counts and weights. */
void merge_rare_stacks(struct pivot *pivot, size_t spare_frames);

#endif
