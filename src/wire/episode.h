/* What the counting library posts. An episode is one stay of a thread in the counted copy of its
 * code: a window of time, or one whole call of an anchor, a function whose calls are counted. */
#ifndef FIRN_WIRE_EPISODE_H
#define FIRN_WIRE_EPISODE_H

#include <stdint.h>

#define WINDOW_LENGTH_NS INT64_C(800000)

enum {
    MOST_COUNTED_FUNCTIONS = 256
};

struct counts {
    int64_t instructions, flops_double, flops_single, bytes;
    int64_t masked_flops; /* of those, in lanes that may have been idle */
    int64_t uncounted;    /* instructions outside the counting rules */
    int64_t added_cycles; /* the most that counting may have cost */
    int64_t flops_half;
};

static inline int64_t counts_flops(const struct counts *counts)
{
    return counts->flops_double + counts->flops_single + counts->flops_half;
}

struct episode_facts {
    int64_t duration_ns;
    int64_t stands_for; /* a window: so many ns of its thread's CPU time; a call: so many calls */
    int64_t faults;
    /* Of a call: the anchor's instructions in the windows among those calls, each window scaled by
     * stands_for / WINDOW_LENGTH_NS. It tells which part of the run the calls cover. */
    int64_t seen;
};

struct episode {
    uint64_t anchor; /* 0 for a window */
    struct episode_facts facts;
    uint64_t count;
    struct counted_function {
        uint64_t address; /* somewhere in it */
        struct counts counts;
    } functions[MOST_COUNTED_FUNCTIONS];
};

enum piece_kind {
    PIECE_COPIED,     /* instructions as they were */
    PIECE_ADDED,      /* comes before the instruction at `original` */
    PIECE_IN_TRANSIT, /* has carried out that jump, call or return, and seeks its target */
};

/* A stretch of the copy, and what it stands for. */
struct piece {
    uint64_t copy, original;
    uint32_t size;
    uint8_t kind;
    uint16_t spilled; /* the general registers whose true values are put aside */
    int32_t loop;     /* the block whose induction register is being followed, or -1 */
};

static inline uint64_t piece_original(const struct piece *piece, uint64_t address)
{
    return piece->original + (piece->kind == PIECE_COPIED ? address - piece->copy : 0);
}

#endif
