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
    struct memory_operand slots[MAX_SLOTS]; /* the fixed places that it writes: mostly spills */
    size_t slot_count;
    size_t stream; /* the index of a stream that it advances */
};

/* Returns why the rows cannot be followed, or NULL. */
const char *nest_find(struct nest *nest, const struct flow *flow, size_t inner,
                      const struct counter *counter);
/* A bit for each of the 64 words above the stack pointer that the outer loop changes. If any other
 * word differs between two samples, the function has been called anew. `stack_distances` are those
 * of struct pair_evidence. */
uint64_t nest_stack_words(const struct nest *nest, const uint64_t *stack_distances);

#endif
