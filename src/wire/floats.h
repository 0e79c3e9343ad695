/* What a sample keeps of a thread's floating-point state, on x86-64. */
#ifndef FIRN_WIRE_FLOATS_H
#define FIRN_WIRE_FLOATS_H

#include <stdint.h>
#include <string.h>

struct float_state {
    /* The thread has met a denormal number at some time, and does not take them for zero. */
    uint64_t may_be_denormal;
    uint64_t lanes[16]; /* the lowest of each SSE register */
};

/* `area` is as FXSAVE writes it, for a signal's handler and for ptrace. */
static inline void float_state_read(struct float_state *state, const char *area)
{
    enum {
        CONTROL_AT = 24,
        VECTORS_AT = 160,
        DENORMAL_OPERAND = 0x2,
        UNDERFLOW = 0x10,
        FLUSHES_TO_ZERO = 0x8000,
        DENORMALS_ARE_ZERO = 0x40,
    };
    uint32_t control;
    memcpy(&control, area + CONTROL_AT, sizeof control);
    state->may_be_denormal = (control & DENORMAL_OPERAND && !(control & DENORMALS_ARE_ZERO)) ||
                             (control & UNDERFLOW && !(control & FLUSHES_TO_ZERO));
    for (size_t i = 0; i < sizeof state->lanes / sizeof *state->lanes; i++)
        memcpy(&state->lanes[i], area + VECTORS_AT + 16 * i, sizeof *state->lanes);
}

#endif
