/* System calls past the C library. Its wrappers are cancellation points, and sanitizers, MPI
 * libraries and I/O tracers replace them with code that takes locks. */
#ifndef FIRN_INJECT_RAW_SYSCALL_H
#define FIRN_INJECT_RAW_SYSCALL_H

#include <sys/syscall.h>

/* Takes up to six numbers or pointers. Returns the result or -errno, and leaves errno alone. */
#define raw_syscall(...) RAW_SYSCALL(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define RAW_SYSCALL(number, a, b, c, d, e, f, ...) \
    enter_kernel(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

static inline long enter_kernel(long number, long a, long b, long c, long d, long e, long f)
{
#if defined(__x86_64__)
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
#else
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c, x3 __asm__("x3") = d, x4 __asm__("x4") = e;
    register long x5 __asm__("x5") = f;
    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
#endif
}

#endif
