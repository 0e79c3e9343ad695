/* The counts of one time bucket. Writing them empties the tally, so memory does not grow. */
#ifndef FIRN_AGENT_TALLY_H
#define FIRN_AGENT_TALLY_H

#include "base/map.h"
#include "wire/journal.h"

struct code_point {
    int64_t module, offset;
};

struct tally {
    struct map samples, frames, stacks, work;
};

void tally_init(struct tally *tally);
void tally_free(struct tally *tally);
void tally_sample(struct tally *tally, struct thread_record thread, struct code_point point,
                  int64_t weight);
/* Adds weight that no further sample stands behind. */
void tally_weight(struct tally *tally, struct thread_record thread, struct code_point point,
                  int64_t weight);
/* Points go from the innermost outwards. */
void tally_stack(struct tally *tally, struct thread_record thread, const struct code_point *points,
                 size_t count, bool cut, int64_t weight);
void tally_work(struct tally *tally, int64_t event, int64_t phase, struct code_point point);
size_t tally_size(const struct tally *tally);
void tally_write(struct tally *tally, struct journal_writer *journal);

#endif
