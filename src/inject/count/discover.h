/* Finds the blocks of a function that are not copied yet, by following its jumps. */
#ifndef FIRN_INJECT_COUNT_DISCOVER_H
#define FIRN_INJECT_COUNT_DISCOVER_H

#include "inject/count/arena.h"

struct step {
    struct instruction instruction;
    struct step *next;   /* in its block, or NULL */
    unsigned live_flags; /* the flags that may be read from here on */
    bool begins_block, is_fallen_into;
    struct masked_work {
        int64_t flops_double, flops_single;
    } masked_work; /* see lanes.h */
};

static inline bool step_has_masked_work(const struct step *step)
{
    return step->masked_work.flops_double || step->masked_work.flops_single;
}

struct discovery {
    size_t count;
    struct step *blocks[MOST_INSTRUCTIONS]; /* their first steps, by address */
};

/* Without `begins_block`, the seed may end up inside a block. Valid until the next call. */
const struct discovery *discover(const struct arena *arena, const struct extent *extent,
                                 uint64_t seed, bool begins_block);
/* The flags that may be read from there on; all flags at code that the last discovery has not
 * seen. */
unsigned live_flags_at(uint64_t address);

static inline uint64_t step_end(const struct step *step)
{
    return step->instruction.address + step->instruction.length;
}

/* What an operand relative to the next instruction points at. */
uint64_t step_relative_target(const struct step *step);

#endif
