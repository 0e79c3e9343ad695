/* Where the copy lies. An operand reaches 2 GiB from its instruction, so files that are far apart
 * have an arena each. */
#ifndef FIRN_INJECT_COUNT_ARENA_H
#define FIRN_INJECT_COUNT_ARENA_H

#include "decode/instruction.h"
#include "inject/count/copy.h"
#include "inject/count/regions.h"

enum {
    MOST_ARENAS = 6,
    ARENA_CODE_BYTES = 2 << 20,
    ARENA_BLOCKS = 1 << 15,
    ARENA_PIECES = 1 << 17,
    MOST_INSTRUCTIONS = 512, /* copied in one go */
    NO_LOOP = -1,
    LINE_BYTES = 64,
    MOST_STORES = 4,
};

/* A register that each pass of a one-block loop advances by the same amount. */
struct induction {
    int number, bits; /* bits is 0 if there is none */
    int64_t stride;
};

/* Its address is base + index * scale + offset, but for a multiple of its size. */
struct vector_store {
    int8_t base, index;
    uint8_t scale, size, offset;
};

struct block {
    uint64_t start, end;
    uint64_t entry;    /* the function's, or 0 */
    uint64_t function; /* the same for all blocks of a function, and inside it */
    const uint8_t *copy;
    struct counts counts;           /* of one pass */
    struct store_delay store_delay; /* of one pass */
    struct vector_store stores[MOST_STORES];
    int aligned_sightings;
    struct induction induction;
    bool has_landing; /* indirect jumps find it */
    int64_t passes;   /* in the last harvest that found any */
    int64_t harvest;  /* that harvest's number */
};

/* Counters are on other pages than code, or each write would flush the pipeline. */
struct arena_memory {
    uint8_t code[ARENA_CODE_BYTES];
    int64_t counters[ARENA_BLOCKS]; /* passes, or the advance of the induction register */
    uint64_t constants[2 * ARENA_BLOCKS];
};

/* A jump to code that is not copied yet. */
struct link {
    uint8_t *end; /* of the jump */
    uint64_t target;
};

struct arena {
    struct arena_memory *memory;
    uint8_t *top;
    const uint8_t *missed, *leave, *shared_end; /* addresses in the code that all blocks share */
    size_t block_count, piece_count, link_count, constant_count, pieces_taken;
    struct block *blocks;
    struct piece *pieces;
    struct link *links;
};

extern struct arena arenas[MOST_ARENAS];
#define each_arena(arena)                                                                    \
    for (struct arena * (arena) = arenas; (arena) < arenas + MOST_ARENAS && (arena)->memory; \
         (arena)++)

bool arenas_prepare(void);
void arenas_unmap(void);
/* An arena within reach of the file's code, or any for NULL. A new arena has no `top`. NULL if
 * there is no room. */
struct arena *arena_near(const struct extent *extent);
bool arena_reaches(const struct arena *arena, uint64_t address);
bool arena_is_full(const struct arena *arena);
void arenas_empty(void);

struct block *arena_add_block(struct arena *arena, uint64_t start);
/* A block without code, in the same function as another, for its counter. */
struct block *arena_add_counter(struct arena *arena, const struct block *beside);
/* The block that begins at `start`, or NULL. */
struct block *block_at(uint64_t start);
/* NULL outside the copy. */
const struct piece *piece_around(uint64_t address, struct arena **arena);

#endif
