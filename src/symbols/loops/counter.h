/* Reads a one-block loop's progress from a thread's registers: how many iterations are left, and
 * where its streams of memory have got to. */
#ifndef FIRN_SYMBOLS_LOOPS_COUNTER_H
#define FIRN_SYMBOLS_LOOPS_COUNTER_H

#include "symbols/loops/flow.h"

enum {
    MAX_STREAMS = 32
};

/* A register's value, as that of some register at the start of the iteration, plus a constant. */
struct term {
    int origin; /* NO_REGISTER: just the constant */
    int64_t constant;
    bool known;
};

struct stream {
    struct term base, index;
    int scale;
    int64_t displacement, stride;
    bool written;
};

struct counter {
    const struct block *block;
    struct term counted, bound; /* what the exit compares */
    bool bound_is_hidden;       /* it lies in memory, and is taken to be 0 */
    int bits;
    int64_t step;
    uint64_t written; /* the registers that the loop changes */
    struct stream streams[MAX_STREAMS];
    size_t stream_count;
};

struct progress {
    int64_t remaining; /* iterations after this one; off by a constant if the bound is hidden */
    uint64_t ends[MAX_STREAMS]; /* each stream's address in the last iteration */
};

/* Returns why the loop's progress cannot be read, or NULL. */
const char *counter_find(struct counter *counter, const struct block *block);
bool counter_read(const struct counter *counter, uint64_t pc, const uint64_t *registers,
                  struct progress *progress);

#endif
