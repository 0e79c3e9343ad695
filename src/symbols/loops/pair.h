/* What two samples of a thread's registers tell about a loop. Only this is stored: registers hold
 * the application's data, keys among them. */
#ifndef FIRN_SYMBOLS_LOOPS_PAIR_H
#define FIRN_SYMBOLS_LOOPS_PAIR_H

#include "symbols/binary.h"
#include "symbols/loops/counter.h"

struct pair_evidence {
    bool stays_in_loop;
    struct progress progress[2]; /* one for each sample; [1] is set only if `stays_in_loop` */
    uint64_t changed_registers;  /* a bit for each */
    /* Of the first sample: 0, or for a register that points near the stack pointer, its distance
     * from there plus a constant. */
    uint64_t stack_distances[GENERAL_REGISTERS];
};

/* The second address is 0 if it lies outside the loop's module. False if the first sample tells
 * nothing. */
bool pair_derive(struct pair_evidence *evidence, const struct counter *counter,
                 const uint64_t addresses[2], const uint64_t registers[2 * GENERAL_REGISTERS]);

/* Builds the flow of the one-block loop around an address. False if there is none. */
bool loop_decode_around(struct flow *flow, const struct binary *binary, uint64_t address);

#endif
