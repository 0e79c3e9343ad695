/* Whether a short inner loop, with the loop around it, sweeps the rows of an array one after
 * another. Then a stream's address tells the progress of both. */
#ifndef FIRN_SYMBOLS_LOOPS_NEST_H
#define FIRN_SYMBOLS_LOOPS_NEST_H

#include "symbols/loops/counter.h"

enum {
    MAX_SLOTS = 64
};

struct nest {
    uint64_t written;                       /* the registers that the outer loop changes */
    struct memory_operand slots[MAX_SLOTS]; /* and the fixed places in memory */
    size_t slot_count;
    size_t stream; /* one that it moves on */
};

/* Returns why the rows cannot be followed, or NULL. */
const char *nest_find(struct nest *nest, const struct flow *flow, size_t inner,
                      const struct counter *counter);
/* Which of the 64 words from the stack pointer up the outer loop changes. If another differs
 * between two samples, the function has returned and been called again. The distances are those of
 * a pair's evidence. */
uint64_t nest_stack_words(const struct nest *nest, const uint64_t *stack_distances);

#endif
