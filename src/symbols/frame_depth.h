/* How far an x86-64 function's stack pointer lies below its frame pointer, from its code. */
#ifndef FIRN_SYMBOLS_FRAME_DEPTH_H
#define FIRN_SYMBOLS_FRAME_DEPTH_H

#include "decode/instruction.h"
#include "symbols/binary.h"

enum {
    UNBOUNDED_DEPTH = 1 << 30,
};

/* In bytes. The two differ where the stack was realigned, and after alloca there is no bound. */
struct frame_depth {
    int32_t least, most;
};

/* Just before the instruction around the address. Unbounded where the code does not tell. */
struct frame_depth frame_depth_at(const struct binary *binary, uint64_t address);

#endif
