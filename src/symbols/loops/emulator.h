/* Carries out a loop's integer arithmetic, and so learns the addresses that it will touch. A value
 * that cannot be worked out is unknown, and so is all that follows from it. Of a vector register,
 * only the lowest lane is kept. */
#ifndef FIRN_SYMBOLS_LOOPS_EMULATOR_H
#define FIRN_SYMBOLS_LOOPS_EMULATOR_H

#include "decode/effect.h"

/* Of several inputs, the least certain decides. */
enum certainty {
    VALUE_UNKNOWN,
    VALUE_LATE, /* it comes from memory that was read after the sample, and may have changed */
    VALUE_SURE,
};

struct value {
    uint64_t bits;
    enum certainty certainty;
};

/* Up to 8 bytes of the memory that the emulator has not written itself. */
typedef struct value memory_reader(void *context, uint64_t address, int bytes);

enum {
    REMEMBERED_STORES = 512
};

struct emulator {
    memory_reader *read;
    void *context;
    uint64_t load_bias; /* of the code's module */
    bool reads_floats;  /* else their values are unknown, which saves reading them */
    struct value registers[REGISTER_BITS];
    struct value compared[2]; /* the flags are those of their difference */
    int compared_bytes;
    struct remembered_store {
        uint64_t address;
        int bytes;
        struct value value;
    } stores[REMEMBERED_STORES];
};

/* That of the instruction's memory operand, before it is carried out. */
struct value emulator_address(const struct emulator *emulator, const struct effect *effect);
struct value emulator_operand(struct emulator *emulator, const struct effect *effect,
                              const struct operand *operand);
/* Leaves jumps, calls and returns to the caller. */
void emulator_execute(struct emulator *emulator, const struct effect *effect);
/* Whether the instruction's condition holds: 1 or 0. */
struct value emulator_condition(const struct emulator *emulator, const struct effect *effect);
void emulator_push(struct emulator *emulator, struct value value);
struct value emulator_pop(struct emulator *emulator);
/* Forgets the registers that a function may change. */
void emulator_pass_call(struct emulator *emulator);

#endif
