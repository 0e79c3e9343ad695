/* Functions that end in a jump to libc, and so leave no frame on the stack. */
#define _GNU_SOURCE
#include "burn.h"

#ifdef __clang__
#define JUMPS __attribute__((noinline))
#else
#define JUMPS __attribute__((noipa))
#endif

char block[1 << 20];
volatile size_t size = sizeof block;
volatile int choice;

JUMPS void wipe(void)
{
    memset(block, 1, size); /* in wipe */
}

JUMPS void relay(void)
{
    wipe(); /* in relay */
}

JUMPS void *search_or_print(void)
{
    if (choice)
        return fgets(block, 2, stdin);
    return memchr(block, 2, size); /* in search_or_print */
}

/* The same import on two lines: no stack can tell which. */
JUMPS void *search_either(void)
{
    if (choice)
        __asm__ volatile("jmp memrchr@PLT");
    return memrchr(block, 2, size);
}

APART int compare(void)
{
    return memcmp(block, block + size / 2, size / 2); /* in compare */
}

int main(void)
{
    FOR_CPU_SECONDS (0.5)
        relay();
    FOR_CPU_SECONDS (0.3)
        choice = search_or_print() != NULL;
    FOR_CPU_SECONDS (0.3)
        choice = search_either() != NULL;
    FOR_CPU_SECONDS (0.3)
        choice = compare();
}
