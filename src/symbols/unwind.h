/* Finds callers from a copy of a thread's registers and stack, by the rules in .eh_frame. */
#ifndef FIRN_SYMBOLS_UNWIND_H
#define FIRN_SYMBOLS_UNWIND_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "symbols/binary.h"
#include "wire/registers.h"

struct unwind_frame {
    uint64_t registers[REGISTER_COUNT];
    bool after_call; /* the PC is a return address: the call is the instruction before it */
    uint64_t stack_address;
    const void *stack;
    size_t stack_size;
};

enum unwind_result {
    UNWIND_CALLER,    /* the frame is now its caller's */
    UNWIND_OUTERMOST, /* the thread's first function */
    UNWIND_CUT,       /* no rule, or the caller lies beyond the copy */
};

/* One binary's rules. Borrows the binary. NULL when it has none. */
struct unwind_table *unwind_table_open(const struct binary *binary);
void unwind_table_close(struct unwind_table *table); /* accepts NULL */

/* Whether a step from here would not have to read the binary. */
bool unwind_table_remembers(const struct unwind_table *table, uint64_t address);
/* Whether the rules at the address need that register to find the frame. */
bool unwind_hangs_on(struct unwind_table *table, uint64_t address, unsigned number);
/* `address` is where the frame executes, as an address of the table's binary. */
enum unwind_result unwind_step(struct unwind_table *table, uint64_t address,
                               struct unwind_frame *frame);

#endif
