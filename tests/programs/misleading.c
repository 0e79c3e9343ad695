/* Programs that tempt a sampler into a wrong answer, or into keeping too much. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdint.h>
#include <unistd.h>

#include "burn.h"

APART static void sense(double end)
{
    while (seconds_on(CLOCK_MONOTONIC) < end)
        SPIN(10000);
}

APART static void plan(double end)
{
    while (seconds_on(CLOCK_MONOTONIC) < end)
        SPIN(10000);
}

/* paced PERIOD SECONDS: a quarter of each period of the clock goes to `sense`. Prints its true
 * share of the CPU time. */
static void pace_by_clock(char **arguments)
{
    double period = strtod(arguments[0], NULL), start = seconds_on(CLOCK_MONOTONIC), sensing = 0;
    for (int frame = 0; seconds_on(CLOCK_THREAD_CPUTIME_ID) < strtod(arguments[1], NULL); frame++) {
        sensing -= seconds_on(CLOCK_THREAD_CPUTIME_ID);
        sense(start + (frame + 0.25) * period);
        sensing += seconds_on(CLOCK_THREAD_CPUTIME_ID);
        plan(start + (frame + 1) * period);
    }
    printf("%.4f\n", sensing / seconds_on(CLOCK_THREAD_CPUTIME_ID));
}

APART static void compute(void)
{
    SPIN(1000);
}

/* frequent-calls SECONDS: a system call about every microsecond. Prints the share of `compute`,
 * from the fastest of many batches with and without the call. */
static void call_frequently(char **arguments)
{
    double fastest[2] = {1, 1};
    for (int batch = 0; batch < 200; batch++) {
        double start = seconds_on(CLOCK_MONOTONIC);
        for (int i = 0; i < 50; i++) {
            compute();
            if (batch % 2)
                getppid();
        }
        double seconds = seconds_on(CLOCK_MONOTONIC) - start;
        fastest[batch % 2] = seconds < fastest[batch % 2] ? seconds : fastest[batch % 2];
    }
    FOR_CPU_SECONDS (strtod(*arguments, NULL)) {
        for (int i = 0; i < 50; i++) {
            compute();
            getppid();
        }
    }
    printf("%.4f\n", fastest[0] / fastest[1]);
}

APART static void leaf(double seconds)
{
    BURN(seconds);
}

APART static void early(double seconds)
{
    leaf(seconds);
}

APART static void late(double seconds)
{
    leaf(seconds);
}

/* halves SECONDS: the same function for two callers, one after the other. */
static void run_halves(char **arguments)
{
    early(strtod(*arguments, NULL) / 2);
    late(strtod(*arguments, NULL) / 2);
}

APART static void in_main(void)
{
    SPIN(200000);
}

APART static void *in_task(void *unused)
{
    SPIN(200000);
    return unused;
}

/* thread-per-task: the main thread and a new one take turns at the same short work. */
static void start_thread_per_task(char **arguments)
{
    FOR_CPU_SECONDS (0.4) {
        pthread_t thread;
        in_main();
        REQUIRE(pthread_create(&thread, NULL, in_task, arguments) == 0);
        REQUIRE(pthread_join(thread, NULL) == 0);
    }
}

static uint64_t chance = 1;
static void (*const walkers[4])(int depth);

#define WALKER(name)                                \
    APART static void name(int depth)               \
    {                                               \
        chance = chance * 6364136223846793005U + 1; \
        if (depth)                                  \
            walkers[chance >> 62](depth - 1);       \
        else                                        \
            SPIN(20000);                            \
    }
WALKER(north)
WALKER(east)
WALKER(south)
WALKER(west)
static void (*const walkers[4])(int depth) = {north, east, south, west};

/* walk SECONDS: nearly every call stack is new, as in a tree search. */
static void walk_at_random(char **arguments)
{
    FOR_CPU_SECONDS (strtod(*arguments, NULL))
        north(100);
}

APART static uint64_t mix(uint64_t key, uint64_t salt, double *values, long count)
{
    uint64_t hash = 0;
    for (long i = 0; i < count; i++) {
        hash = (hash ^ key) * 31 + salt;
        values[i] = values[i] * 0.5 + 1;
    }
    return hash;
}

/* Its hot loop holds the 16 bytes of API_KEY in registers. */
static void hold_key(char **arguments)
{
    (void)arguments;
    static double values[1 << 20];
    const char *text = getenv("API_KEY");
    uint64_t key[2];
    REQUIRE(text && strlen(text) == sizeof key);
    memcpy(key, text, sizeof key);
    FOR_CPU_SECONDS (0.5)
        chance += mix(key[0], key[1], values, (1 << 20) - (long)(chance & 1));
}

static void *allocate_and_work(void *sum)
{
    FOR_CPU_SECONDS (0.15) {
        double *values = calloc(100000, sizeof *values);
        *(uint64_t *)sum += mix(1, 2, values, 100000);
        free(values);
    }
    return NULL;
}

/* Two threads that spend their time in a sanitizer's runtime, if there is one. */
static void allocate_in_threads(char **arguments)
{
    (void)arguments;
    pthread_t other;
    uint64_t sums[2] = {0};
    REQUIRE(pthread_create(&other, NULL, allocate_and_work, &sums[0]) == 0);
    allocate_and_work(&sums[1]);
    REQUIRE(pthread_join(other, NULL) == 0);
    puts("done");
}

static const struct mode modes[] = {
    {"paced", pace_by_clock},
    {"frequent-calls", call_frequently},
    {"halves", run_halves},
    {"thread-per-task", start_thread_per_task},
    {"walk", walk_at_random},
    {"hold-key", hold_key},
    {"allocate", allocate_in_threads},
};

MAIN_WITH(modes)
