/* Programs that are at their limit already. Build them with -O3 -march=native. */
#include "advice.h"

enum {
    SMALL = 1024,
    LARGE = 12000000,
    ROWS = 1000000,
    IN_ROW = 27,
    TILE = 16,
    SIDE = 496,
};

APART static void add_scaled(double *restrict a, const double *restrict b, const double *restrict c)
{
    for (long i = 0; i < LARGE; i++)
        a[i] = b[i] + 3 * c[i];
}

static double triad(void)
{
    double *a = doubles(LARGE, 0), *b = doubles(LARGE, 1), *c = doubles(LARGE, 2);
    REPEAT(60)
    add_scaled(a, b, c);
    return a[3];
}

APART static void multiply_sparse(double *y, const int *starts, const int *columns,
                                  const double *values, const double *x)
{
    for (long row = 0; row < ROWS; row++) {
        double sum = 0;
        for (int at = starts[row]; at < starts[row + 1]; at++)
            sum += values[at] * x[columns[at]];
        y[row] = sum;
    }
}

static double sparse(void)
{
    int *starts = integers(ROWS + 1, 0), *columns = integers((long)ROWS * IN_ROW, 0);
    double *values = doubles((long)ROWS * IN_ROW, 1), *x = doubles(ROWS + IN_ROW, 1),
           *y = doubles(ROWS, 0);
    for (int row = 0; row <= ROWS; row++)
        starts[row] = row * IN_ROW;
    for (int at = 0; at < ROWS * IN_ROW; at++)
        columns[at] = at / IN_ROW + at % IN_ROW;
    REPEAT(50)
    multiply_sparse(y, starts, columns, values, x);
    return y[3];
}

/* The seven points of a grid that is numbered well. */
static double banded(void)
{
    const int side = 140, offsets[] = {-side * side, -side, -1, 0, 1, side, side * side};
    int *starts = integers(ROWS + 1, 0), *columns = integers(7L * ROWS, 0);
    double *values = doubles(7L * ROWS, 1), *x = doubles(ROWS + 2 * side * side, 1),
           *y = doubles(ROWS, 0);
    for (int row = 0; row <= ROWS; row++)
        starts[row] = 7 * row;
    for (int at = 0; at < 7 * ROWS; at++)
        columns[at] = side * side + at / 7 + offsets[at % 7];
    REPEAT(60)
    multiply_sparse(y, starts, columns, values, x);
    return y[3];
}

void dgemm_(const char *, const char *, const int *, const int *, const int *, const double *,
            const double *, const int *, const double *, const int *, const double *, double *,
            const int *);

static double tuned(void)
{
    const int n = 600;
    double *a = doubles((long)n * n, 1), *b = doubles((long)n * n, 2), *c = doubles((long)n * n, 0);
    REPEAT(150)
    dgemm_("N", "N", &n, &n, &n, &(double){1}, a, &n, b, &n, &(double){0}, c, &n);
    return c[3];
}

APART static double iterate(double x)
{
    for (long i = 0; i < 2000000 * percent; i++)
        x = 3.9 * x * (1 - x);
    return x;
}

/* One chaotic orbit: no step can begin before the last has ended. */
static double orbit(void)
{
    return iterate(0.3);
}

#define TWICE(step) step step
#define STEP y = y * x[i] + 0.5;

/* Two divides among some hundred other operations. */
APART static void evaluate(double *restrict to, const double *restrict x)
{
    for (long i = 0; i < SMALL; i++) {
        double y = 1 / (x[i] + 2), z = x[i];
        TWICE(TWICE(TWICE(TWICE(TWICE(TWICE(STEP z = z * x[i] - y;))))))
        to[i] = z / (y + 3);
    }
}

static double series(void)
{
    double *x = doubles(SMALL, 0), *to = doubles(SMALL, 0);
    for (long i = 0; i < SMALL; i++)
        x[i] = 0.1 + x[i] / 10;
    REPEAT(40000)
    evaluate(to, x);
    return to[3];
}

APART void transpose(double *restrict to, const double *restrict from, long side)
{
    for (long top = 0; top < side; top += TILE)
        for (long left = 0; left < side; left += TILE)
            for (long row = top; row < top + TILE; row++)
#pragma GCC unroll 1
                for (long column = left; column < left + TILE; column++)
                    to[row * side + column] = from[column * side + row];
}

static double tiles(void)
{
    double *from = doubles((long)SIDE * SIDE, 1), *to = doubles((long)SIDE * SIDE, 0);
    volatile long side = SIDE;
    REPEAT(6000)
    transpose(to, from, side);
    return to[3];
}

MAIN_WITH(PROGRAM(triad), PROGRAM(sparse), PROGRAM(banded), PROGRAM(tuned), PROGRAM(orbit),
          PROGRAM(series), PROGRAM(tiles))
