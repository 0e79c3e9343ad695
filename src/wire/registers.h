/* The registers of a sample, in DWARF's numbering, and where perf and a signal handler keep them.
 * All that is specific to an architecture in sampling and unwinding is here. */
#ifndef FIRN_WIRE_REGISTERS_H
#define FIRN_WIRE_REGISTERS_H

#include <stdint.h>
#include <ucontext.h>

#if defined(__x86_64__)

enum {
    REGISTER_SP = 7,
    REGISTER_PC = 16,
    REGISTER_COUNT = 17,
};
/* rbx, rbp, r12 to r15: a call preserves these, so a caller's frame may hang on them. */
#define PRESERVED_REGISTERS UINT64_C(0xf048)
#define CODE_ADDRESS_MASK UINT64_MAX
/* perf's bits: ax to ip, and r8 to r15. */
#define PERF_REGISTERS UINT64_C(0xff01ff)
/* Where a thread's ID lies behind its pthread_t. */
#define GLIBC_TID_OFFSET 720

/* The DWARF number of the nth register in a perf sample. */
static inline int register_from_perf(int nth)
{
    static const uint8_t numbers[] = {0, 3, 2, 1, 4, 5, 6, 7, 16, 8, 9, 10, 11, 12, 13, 14, 15};
    return numbers[nth];
}

static inline int context_slot(int number)
{
    static const uint8_t slots[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                    REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                    REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    return slots[number];
}

static inline uint64_t register_from_context(const ucontext_t *context, int number)
{
    return (uint64_t)context->uc_mcontext.gregs[context_slot(number)];
}

#elif defined(__aarch64__)

enum {
    REGISTER_SP = 31,
    REGISTER_PC = 32,
    REGISTER_COUNT = 33,
};
/* x19 to x30 */
#define PRESERVED_REGISTERS UINT64_C(0x7ff80000)
/* Pointer authentication signs return addresses in their upper bits. */
#define CODE_ADDRESS_MASK ((UINT64_C(1) << 48) - 1)
#define PERF_REGISTERS ((UINT64_C(1) << REGISTER_COUNT) - 1)
#define GLIBC_TID_OFFSET 208

static inline int register_from_perf(int nth)
{
    return nth;
}

static inline uint64_t register_from_context(const ucontext_t *context, int number)
{
    if (number == REGISTER_PC)
        return context->uc_mcontext.pc;
    return number == REGISTER_SP ? context->uc_mcontext.sp : context->uc_mcontext.regs[number];
}

#else
#error "firn runs on x86-64 and aarch64"
#endif

/* The most stack that a sample copies. Callers beyond it are cut. */
#define STACK_COPY_BYTES 32768

#endif
