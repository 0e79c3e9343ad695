/* Takes the same page faults on every run: 20,000 in `most` and 5,000 in `rest`. Each of the two
 * also works for long enough to be a hotspot. */
#include <sys/mman.h>
#include <unistd.h>

#include "burn.h"

static inline __attribute__((always_inline)) void take_faults(int count)
{
    size_t size = (size_t)sysconf(_SC_PAGESIZE);
    volatile char *page =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(page != MAP_FAILED);
    for (int i = 0; i < count; i++) {
        *page = 1;
        REQUIRE(madvise((void *)page, size, MADV_DONTNEED) == 0);
    }
    BURN(0.1);
}

APART static void most(void)
{
    take_faults(20000);
}

APART static void rest(void)
{
    take_faults(5000);
}

int main(void)
{
    most();
    rest();
    return 0;
}
