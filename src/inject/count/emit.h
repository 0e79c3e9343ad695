/* Writes x86-64 code at the top of an arena. Registers go by their DWARF numbers. Nothing here
 * touches the flags or the stack unless it says so. */
#ifndef FIRN_INJECT_COUNT_EMIT_H
#define FIRN_INJECT_COUNT_EMIT_H

#include "inject/count/discover.h"
#include "inject/preload.h"

enum {
    RAX,
    RDX,
    RCX,
    RSI = 4,
    RDI,
    R10 = 10,
    R11,
};

/* What the copy puts aside. The stack will not do, as the application owns what lies below it. */
struct aside {
    uint64_t registers[GENERAL_REGISTERS];
    uint64_t target; /* of the jump in transit */
    uint64_t pid, tid;
};
extern PER_THREAD struct aside aside;

#define BIT(number) (1 << (number))

static inline struct piece added_before(uint64_t original)
{
    return (struct piece){.original = original, .kind = PIECE_ADDED, .loop = NO_LOOP};
}

/* Code emitted from here on belongs to this piece, until the next piece begins. */
void emit_piece(struct arena *arena, struct piece piece);
void emit_bytes(struct arena *arena, const void *bytes, size_t size);
#define emit(arena, ...) \
    emit_bytes(arena, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))
/* The instruction, from `skipped` bytes into it. */
void emit_copy(struct arena *arena, const struct step *step, size_t skipped);
/* The four bytes that end a jump, or an instruction whose last operand is in memory. */
void emit_distance_to(struct arena *arena, const void *target);
void patch_distance(uint8_t *at, const uint8_t *from, uint64_t target);
void emit_padding(struct arena *arena, size_t size);

void emit_jump(struct arena *arena, const uint8_t *target);
void emit_jump_far(struct arena *arena, uint64_t target);
void emit_push(struct arena *arena, uint64_t value);
void emit_set(struct arena *arena, int number, uint64_t value);
/* `slot` is a member of `aside`. */
void emit_put_aside(struct arena *arena, const uint64_t *slot, int number);
void emit_take_back(struct arena *arena, int number, const uint64_t *slot);
/* Like emit_put_aside and emit_take_back, with the register's own slot. */
void emit_spill(struct arena *arena, int number);
void emit_unspill(struct arena *arena, int number);
/* Begins a piece that spills the register, and returns the one that follows, which may use it. */
struct piece emit_borrow(struct arena *arena, struct piece piece, int number);
void emit_set_target(struct arena *arena, uint64_t target);
void emit_jump_to_target(struct arena *arena);

enum memory_opcode {
    OPCODE_ADD_TO = 0x01,        /* changes the flags */
    OPCODE_SUBTRACT_FROM = 0x29, /* changes the flags */
    OPCODE_STORE = 0x89,
    OPCODE_LOAD = 0x8b,
};
void emit_with_counter(struct arena *arena, enum memory_opcode opcode, int number,
                       const int64_t *counter);
/* Changes the flags, but for the carry. */
void emit_increment(struct arena *arena, const int64_t *counter);
/* Adds another register, or 1 for NO_REGISTER. */
void emit_sum(struct arena *arena, int number, int other);

#endif
