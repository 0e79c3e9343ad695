/* What the C and C++ programs with a planted fault share. Each is a function that is named on the
 * command line, with the percentage of its usual length. -DCURED builds the cure. */
#ifndef ADVICE_H
#define ADVICE_H

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))
#define PROGRAM(name) \
    {                 \
#name, name   \
    }

struct program {
    const char *name;
    double (*run)(void);
};

static long percent = 100;

/* Keeps the compiler from merging the repetitions. */
#define REPEAT(times)                                                \
    for (long turn_ = 0; turn_ < (times)*percent / 100 + 1; turn_++) \
        for (int once_ = 1; once_; once_ = 0, __extension__({ __asm__ volatile("" ::: "memory"); }))

static inline uint64_t next_random(void)
{
    static uint64_t state = 88172645463325252U;
    state ^= state << 13;
    state ^= state >> 7;
    return state ^= state << 17;
}

#define DEFINE_FILLED(name, type)                                                     \
    static inline type *name(long count, type first)                                  \
    {                                                                                 \
        __typeof__(first) *values =                                                   \
            (type *)aligned_alloc(64, (size_t)(count + 16) / 16 * 16 * sizeof first); \
        for (long i = 0; i < count; i++)                                              \
            values[i] = first + (type)(i % 7);                                        \
        return values;                                                                \
    }
DEFINE_FILLED(doubles, double)
DEFINE_FILLED(floats, float)
DEFINE_FILLED(integers, int)

static inline int *shuffled(long count)
{
    int *order = integers(count, 0);
    for (long i = 0; i < count; i++) {
        long other = (long)(next_random() % (uint64_t)(i + 1));
        order[i] = order[other];
        order[other] = (int)i;
    }
    return order;
}

#define MAIN_WITH(...)                                                  \
    int main(int argc, char **argv)                                     \
    {                                                                   \
        static const struct program programs[] = {__VA_ARGS__};         \
        percent = argc > 2 ? strtol(argv[2], NULL, 10) : percent;       \
        for (size_t i = 0; i < sizeof programs / sizeof *programs; i++) \
            if (argc > 1 && strcmp(argv[1], programs[i].name) == 0)     \
                return printf("%g\n", programs[i].run()) < 0;           \
        return 2;                                                       \
    }

#endif
