/* On aarch64, a loop of 400 million instructions, of which a quarter add doubles. */
#include "burn.h"

APART static void add_up(long passes)
{
#ifdef __aarch64__
    __asm__ volatile("1: fadd d0, d0, d1; nop; subs %0, %0, 1; b.ne 1b" : "+r"(passes)::"d0", "cc");
#else
    REQUIRE(!passes);
#endif
}

int main(void)
{
    add_up(100000000);
    return 0;
}
