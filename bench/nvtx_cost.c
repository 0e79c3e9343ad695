/* Prints the nanoseconds that an NVTX push and its pop take, as the least of several rounds. The
 * pauses let the agent read every range: one that is dropped costs less. */
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "../tests/programs/nvtx_calls.h"

enum {
    PAIRS = 20000
};

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

int main(void)
{
    double least = 1e9;
    nvtxInitialize(NULL);
    nvtxRangePushA("iteration");
    for (int round = 0; round < 12; round++) {
        double start = now_ns();
        for (int i = 0; i < PAIRS; i++) {
            nvtxRangePushA("exchange the halo");
            nvtxRangePop();
        }
        double each = (now_ns() - start) / PAIRS;
        least = each < least ? each : least;
        usleep(150000);
    }
    printf("%.1f\n", least);
}
