/* What an x86-64 instruction computes, as far as it takes to follow a loop's addresses and to time
 * its chains. */
#ifndef FIRN_DECODE_EFFECT_H
#define FIRN_DECODE_EFFECT_H

#include "decode/instruction.h"

enum operation {
    OPERATION_OTHER, /* on general registers */
    OPERATION_NOTHING,
    OPERATION_MOVE,
    OPERATION_MOVE_SIGNED,
    OPERATION_MOVE_IF,
    OPERATION_ADDRESS,
    OPERATION_ADD,
    OPERATION_SUBTRACT,
    OPERATION_MULTIPLY,
    OPERATION_DIVIDE,
    OPERATION_AND,
    OPERATION_OR,
    OPERATION_XOR,
    OPERATION_SHIFT_LEFT,
    OPERATION_SHIFT_RIGHT,
    OPERATION_SHIFT_SIGNED,
    OPERATION_ROTATE_LEFT,
    OPERATION_ROTATE_RIGHT,
    OPERATION_COMPARE,
    OPERATION_TEST,
    OPERATION_PUSH,
    OPERATION_POP,
    OPERATION_LEAVE,

    OPERATION_VECTOR, /* on vector registers: logic, blends and integer arithmetic */
    OPERATION_SHUFFLE,
    OPERATION_GATHER, /* or a scatter */
    OPERATION_CONVERT,
    OPERATION_FLOAT_COMPARE,
    OPERATION_FLOAT_ADD, /* also a minimum or a maximum */
    OPERATION_FLOAT_MULTIPLY,
    OPERATION_FLOAT_FMA,
    OPERATION_FLOAT_DIVIDE,
    OPERATION_FLOAT_ROOT,
};

struct operand {
    enum {
        OPERAND_NONE,
        OPERAND_REGISTER,
        OPERAND_MEMORY,
        OPERAND_CONSTANT,
    } kind;
    int number; /* of a register: its bit in a set */
    int bytes;  /* of one lane, where the instruction has lanes */
    int64_t constant;
};

struct effect {
    struct instruction instruction;
    enum operation operation;
    /* Of a multiply-add, the last source is the addend. Of a divide, the second is the divisor. */
    struct operand target, sources[3];
    uint64_t awaits; /* the registers on which its result depends; not those of its address */
    int vector_bits; /* that it works on; 0 for a scalar instruction */
    int lane_index;  /* of a gather: the register of its indices */
    int lane_index_bytes;
    bool loads, is_atomic;
    bool is_thread_local; /* its address is an offset into a segment */
    bool is_avx;
    bool holds_integers; /* what it moves or shuffles may be indices or pointers */
};

static inline bool is_float_arithmetic(enum operation operation)
{
    return operation >= OPERATION_FLOAT_ADD;
}

bool effect_decode(const void *code, size_t size, uint64_t address, struct effect *effect);

#endif
