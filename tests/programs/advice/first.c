/* Programs with one planted fault each, beside which the rules were written. */
#include <pthread.h>
#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

#include "advice.h"

enum {
    SMALL = 1024,
    SIDE = 2048,
    LARGE = 12000000,
};

APART static double sum_columns(const double *grid)
{
    static double sums[SIDE];
#ifdef CURED
    for (long row = 0; row < SIDE; row++)
        for (long column = 0; column < SIDE; column++)
#else
    for (long column = 0; column < SIDE; column++)
        for (long row = 0; row < SIDE; row++)
#endif
            sums[column] += grid[row * SIDE + column] * (double)(column & 3);
    return sums[7];
}

static double columns(void)
{
    double *grid = doubles((long)SIDE * SIDE, 1), sum = 0;
    REPEAT(40)
    sum += sum_columns(grid);
    return sum;
}

APART static double dot(const double *x, const double *y)
{
#ifdef CURED
    double sums[4] = {0};
    for (long i = 0; i < SMALL; i += 4)
        for (int lane = 0; lane < 4; lane++)
            sums[lane] += x[i + lane] * y[i + lane];
    return sums[0] + sums[1] + sums[2] + sums[3];
#else
    double sum = 0;
    for (long i = 0; i < SMALL; i++)
        sum += x[i] * y[i];
    return sum;
#endif
}

static double reduction(void)
{
    double *x = doubles(SMALL, 1), *y = doubles(SMALL, 2), sum = 0;
    REPEAT(1200000)
    sum += dot(x, y);
    return sum;
}

APART void normalise(double *to, const double *from, long count, double norm)
{
    for (long i = 0; i < count; i++)
#ifdef CURED
        to[i] = from[i] * (1 / norm);
#else
        to[i] = from[i] / norm;
#endif
}

static double quotients(void)
{
    double *from = doubles(SMALL, 1), *to = doubles(SMALL, 0);
    REPEAT(2000000)
    normalise(to, from, SMALL, from[2]);
    return to[5];
}

APART unsigned spread(const int *keys, long count, unsigned buckets)
{
    unsigned sum = 0;
    for (long i = 0; i < count; i++)
#ifdef CURED
        sum += (unsigned)keys[i] & (buckets - 1);
#else
        sum += (unsigned)keys[i] % buckets;
#endif
    return sum;
}

static double remainders(void)
{
    int *keys = shuffled(SMALL);
    volatile unsigned buckets = 64;
    double sum = 0;
    REPEAT(700000)
    sum += spread(keys, SMALL, buckets);
    return sum;
}

APART void blend(float *to, const float *a, const float *b, long count)
{
    for (long i = 0; i < count; i++)
        to[i] = 0.25F * a[i] * a[i] + 0.75F * b[i] * (b[i] + 1);
}

/* The cure lies in the flags. */
static double blending(void)
{
    float *to = floats(SMALL, 0), *a = floats(SMALL, 1), *b = floats(SMALL, 2);
    volatile long count = SMALL;
    REPEAT(2000000)
    blend(to, a, b, count);
    return to[3];
}

APART void horner(float *to, const float *x, long count)
{
    for (long i = 0; i < count; i++)
        to[i] = ((((0.1F * x[i] + 0.2F) * x[i] + 0.3F) * x[i] + 0.4F) * x[i] + 0.5F) * x[i] + 0.6F;
}

static double polynomial(void)
{
    float *to = floats(SMALL, 0), *x = floats(SMALL, 1);
    REPEAT(3500000)
    horner(to, x, SMALL);
    return to[3];
}

APART void damp(float *field, long count)
{
    for (long i = 0; i < count; i++)
        field[i] = field[i] * 0.5F + 1e-41F;
}

static double decay(void)
{
#if defined(CURED) && defined(__x86_64__)
    _mm_setcsr(_mm_getcsr() | 0x8040);
#endif
    float *field = floats(SMALL, 1);
    REPEAT(140000)
    damp(field, SMALL);
    return field[3];
}

APART static double look_up(const double *table, const int *order)
{
    double sum = 0;
    for (long i = 0; i < LARGE; i++)
        sum += table[order[i]];
    return sum;
}

static double scattered(void)
{
    double *table = doubles(LARGE, 1), sum = 0;
    int *order = shuffled(LARGE);
#ifdef CURED
    for (int i = 0; i < LARGE; i++)
        order[i] = i;
#endif
    REPEAT(16)
    sum += look_up(table, order);
    return sum;
}

APART static void update(double *restrict x, double *restrict v, const double *restrict force)
{
#ifdef CURED
    for (long i = 0; i < LARGE; i++) {
        v[i] = (v[i] + 0.01 * force[i]) * 0.99;
        x[i] += 0.01 * v[i];
    }
#else
    for (long i = 0; i < LARGE; i++)
        v[i] += 0.01 * force[i];
    for (long i = 0; i < LARGE; i++)
        v[i] *= 0.99;
    for (long i = 0; i < LARGE; i++)
        x[i] += 0.01 * v[i];
#endif
}

static double sweeps(void)
{
    double *x = doubles(LARGE, 0), *v = doubles(LARGE, 1), *force = doubles(LARGE, 2);
    REPEAT(50)
    update(x, v, force);
    return x[3];
}

static struct {
#ifdef CURED
    _Alignas(128)
#endif
        volatile long hits;
} tallies[2] __attribute__((aligned(128)));

APART static void *count_hits(void *own)
{
    volatile long *hits = own;
    uint64_t state = 1;
    for (long i = 0; i < 3000000 * percent; i++) {
        state = state * 6364136223846793005U + 1;
        *hits += (long)(state >> 63);
    }
    return NULL;
}

static double neighbours(void)
{
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, count_hits, (void *)&tallies[i].hits);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    return (double)tallies[1].hits;
}

APART static void save(FILE *file, const double *values)
{
#ifdef CURED
    fwrite(values, sizeof *values, SMALL, file);
#else
    for (long i = 0; i < SMALL; i++)
        fprintf(file, "%.15e\n", values[i] + 0.1);
#endif
}

static double text(void)
{
    FILE *file = fopen("/dev/null", "w");
    double *x = doubles(SMALL, 1), sum = 0;
    REPEAT(4000)
    {
        for (int i = 0; i < 40; i++)
            sum += dot(x, x), x[i] += 1e-9;
        save(file, x);
    }
    return sum + fclose(file);
}

APART static double potential(const double *distances)
{
    double sum = 0;
    for (long i = 0; i < SMALL; i++) {
#ifdef CURED
        double cube = distances[i] * distances[i] * distances[i];
        sum += cube * cube;
#else
        sum += pow(distances[i], 6);
#endif
    }
    return sum;
}

static double powers(void)
{
    double *distances = doubles(SMALL, 1.5), sum = 0;
    REPEAT(80000)
    sum += potential(distances);
    return sum;
}

MAIN_WITH(PROGRAM(columns), PROGRAM(reduction), PROGRAM(quotients), PROGRAM(remainders),
          PROGRAM(blending), PROGRAM(polynomial), PROGRAM(decay), PROGRAM(scattered),
          PROGRAM(sweeps), PROGRAM(neighbours), PROGRAM(text), PROGRAM(powers))
