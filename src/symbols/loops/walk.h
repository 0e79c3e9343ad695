/* Follows a sampled thread through the next passes of its loop, and notes the memory that it will
 * touch. Where a branch depends on what cannot be known, the walk guesses. */
#ifndef FIRN_SYMBOLS_LOOPS_WALK_H
#define FIRN_SYMBOLS_LOOPS_WALK_H

#include "base/cursor.h"
#include "symbols/loops/emulator.h"
#include "symbols/loops/sites.h"

struct walk_start {
    int64_t module; /* any number that tells its code from other modules' */
    /* The module's bytes from an address on. */
    struct cursor (*code_at)(void *context, uint64_t address);
    memory_reader *read;
    void *context;
    uint64_t address, load_bias;
    const uint64_t *registers;
    /* The low lanes of the first 16 vector registers, if it is to check for denormals; or NULL. */
    const uint64_t *vectors;
};

struct walk {
    struct walk_facts facts;
    struct access accesses[MOST_ACCESSES];
    size_t access_count;
};

/* Keeps the code that it has decoded. */
struct walker *walker_new(void);
void walker_free(struct walker *walker);
/* False if the thread is not seen to come back to its instruction. */
bool walker_walk(struct walker *walker, const struct walk_start *start, struct walk *walk);

#endif
