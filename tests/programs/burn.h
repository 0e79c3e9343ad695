/* Spends a known amount of CPU time on the very line that asks for it. */
#ifndef BURN_H
#define BURN_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifdef __clang__
#define APART __attribute__((noinline, disable_tail_calls))
#else
#define APART __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

APART __attribute__((unused)) static double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

#define SPIN(turns)                                        \
    for (long turn = 0, value = 1; turn < (turns); turn++) \
    __asm__ volatile("" : "=r"(value) : "0"(value * value + turn))

struct budget {
    double cpu_end, earliest_end; /* the second is by the wall clock */
};

/* It seldom reads the CPU clock. Each reading lets the scheduler take a busy CPU away between two
 * ticks, and a thread that no tick finds running gets no samples from the timer's library. */
APART __attribute__((unused)) static int has_time_left(struct budget *budget)
{
    double now = seconds_on(CLOCK_MONOTONIC);
    if (now >= budget->earliest_end)
        budget->earliest_end = now + budget->cpu_end - seconds_on(CLOCK_THREAD_CPUTIME_ID);
    return now < budget->earliest_end;
}

#define FOR_CPU_SECONDS(seconds)                                                      \
    for (struct budget budget = {seconds_on(CLOCK_THREAD_CPUTIME_ID) + (seconds), 0}; \
         has_time_left(&budget);)

#define BURN(seconds)         \
    FOR_CPU_SECONDS (seconds) \
    SPIN(200000)

#define REQUIRE(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(99)))

struct mode {
    const char *name;
    void (*run)(char **arguments);
};

#define MAIN_WITH(modes)                                                         \
    int main(int argc, char **argv)                                              \
    {                                                                            \
        for (size_t i = 0; argc > 1 && i < sizeof(modes) / sizeof *(modes); i++) \
            if (strcmp(argv[1], (modes)[i].name) == 0)                           \
                return (modes)[i].run(argv + 2), 0;                              \
        return 98;                                                               \
    }

#endif
