/* The cheapest clock that all cores share. It needs no system call. The agent measures its rate. */
#ifndef FIRN_WIRE_TICKS_H
#define FIRN_WIRE_TICKS_H

#include <stdint.h>

static inline int64_t cpu_ticks(void)
{
#if defined(__x86_64__)
    return (int64_t)__builtin_ia32_rdtsc();
#else
    int64_t ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#endif
}

#endif
