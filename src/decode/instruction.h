/* One x86-64 instruction, reduced to what the study of loops and the counted copy need.
 * Decoding is signal-safe. */
#ifndef FIRN_DECODE_INSTRUCTION_H
#define FIRN_DECODE_INSTRUCTION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "decode/work.h"

/* General registers go by their DWARF numbers. */
enum {
    GENERAL_REGISTERS = 16,
    NO_REGISTER = -1,
    STACK_POINTER = 7,
    FRAME_POINTER = 6,
    /* The other members of a set of registers. */
    FLAGS_BIT = 16,
    FIRST_VECTOR_BIT = FLAGS_BIT + 1,
    FIRST_MASK_BIT = FIRST_VECTOR_BIT + 32,
    REGISTER_BITS = FIRST_MASK_BIT + 8,
};

enum control {
    CONTROL_NEXT,
    CONTROL_BRANCH, /* to the target or the next */
    CONTROL_JUMP,
    CONTROL_CALL,
    CONTROL_LEAVE, /* a return, a trap, or a jump to where we cannot tell */
};

struct memory_operand {
    bool present, written;
    bool affine; /* its address is base + index * scale + displacement */
    int base, index, scale;
    int64_t displacement;
    uint64_t size;
};

/* The part of integer arithmetic that loop counters are made of. */
struct counting {
    enum {
        COUNTING_NONE,
        COUNTING_ASSIGN,  /* first = second + constant */
        COUNTING_COMPARE, /* flags of first - (second + constant); second may be absent */
        COUNTING_COMPARE_WITH_MEMORY, /* of first and a value in memory, in either order */
    } kind;
    int first, second, bits;
    int64_t constant;
};

/* How an instruction can be moved to another address. */
enum form {
    FORM_FIXED, /* not at all: a system call, a trap, or a rare way to jump */
    FORM_PLAIN,
    FORM_BRANCH,
    FORM_JUMP,
    FORM_CALL,
    FORM_INDIRECT_JUMP,
    FORM_INDIRECT_CALL,
    FORM_RETURN,
};

enum {
    FLAG_CARRY = 1,
    FLAGS_BUT_CARRY = 2,
    ALL_FLAGS = FLAG_CARRY | FLAGS_BUT_CARRY,
};

struct encoding {
    enum form form;
    uint8_t condition;       /* of a branch */
    uint8_t modrm_at;        /* where an indirect jump's or call's operand begins */
    uint8_t rex;             /* that operand's X and B bits */
    uint8_t displacement_at; /* of an operand relative to the next instruction; else 0 */
    unsigned reads_flags, replaces_flags;
};

/* What decides which lanes of a result are kept: of a store, a move or arithmetic. */
struct mask {
    int number; /* of a mask register, or of a vector register whose signs count */
    int lanes;  /* 0 if there is no such mask */
    int lane_bits;
    int fills_from; /* the register from which a blend takes the other lanes, or 0 */
};

struct instruction {
    uint64_t address, target;
    size_t length;
    enum control control;
    struct work work;
    uint64_t reads, writes; /* sets of registers */
    struct memory_operand memory;
    struct counting counting;
    struct encoding encoding;
    struct mask mask;
    bool has_mask;       /* some of its lanes may be idle */
    bool is_masked_move; /* the lanes around it compute, and their results may be dropped */
};

bool instruction_decode(const void *code, size_t size, uint64_t address,
                        struct instruction *instruction);

#endif
