/* Programs with one planted fault each, which were written after the rules. */
#include <omp.h>

#include "advice.h"

enum {
    N = 600,
    POINTS = 1500,
    BINS = 4,
    CELLS = 8000000,
};

APART static void multiply(double *restrict c, const double *restrict a, const double *restrict b)
{
    for (long i = 0; i < N; i++)
#ifdef CURED
        for (long k = 0; k < N; k++)
            for (long j = 0; j < N; j++)
#else
        for (long j = 0; j < N; j++)
            for (long k = 0; k < N; k++)
#endif
                c[i * N + j] += a[i * N + k] * b[k * N + j];
}

static double matrices(void)
{
    double *a = doubles((long)N * N, 1), *b = doubles((long)N * N, 2), *c = doubles((long)N * N, 0);
    REPEAT(4)
    multiply(c, a, b);
    return c[3];
}

APART void measure(float *restrict lengths, const float *restrict x, const float *restrict y,
                   int count)
{
    for (int i = 0; i < count; i++)
        lengths[i] = sqrtf(x[i] * x[i] + y[i] * y[i]);
}

/* The cure lies in the flags. */
static double lengths(void)
{
    float *x = floats(POINTS, 1), *y = floats(POINTS, 2), *to = floats(POINTS, 0);
    REPEAT(700000)
    measure(to, x, y, POINTS);
    return to[3];
}

APART static void count_bins(const int *values, long *bins)
{
#pragma omp parallel num_threads(2)
    {
#ifdef CURED
        long *own = bins + 32L * omp_get_thread_num();
#else
        long *own = bins + (long)BINS * omp_get_thread_num();
#endif
        for (long turn = 0; turn < 4000 * percent; turn++)
            for (long i = 0; i < POINTS; i++)
                own[values[i] % BINS]++;
    }
}

static double histogram(void)
{
    static _Alignas(128) long bins[64];
    count_bins(shuffled(POINTS), bins);
    return (double)bins[1];
}

#ifdef CURED
#define REAL float
#define reals floats
#else
#define REAL double
#define reals doubles
#endif

APART static void diffuse(REAL *restrict to, const REAL *restrict from, long side)
{
    for (long i = side; i < CELLS - side; i++)
        to[i] = (REAL)0.2 * (from[i] + from[i - 1] + from[i + 1] + from[i - side] + from[i + side]);
}

static double diffusion(void)
{
    REAL *a = reals(CELLS, 1), *b = reals(CELLS, 1);
    REPEAT(70)
    {
        diffuse(a, b, 2000);
        diffuse(b, a, 2000);
    }
    return a[CELLS / 2];
}

MAIN_WITH(PROGRAM(matrices), PROGRAM(lengths), PROGRAM(histogram), PROGRAM(diffusion))
