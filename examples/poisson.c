/* Solves Poisson's equation on a square by Jacobi's method. Its loops are nested as in Fortran,
 * which is slow in C.
 * docs/walkthroughs/faster-solver.md finds that out, and poisson.patch cures it. */
#include <stdio.h>

#define SIDE 2048
#define SWEEPS 30

static double grids[2][SIDE][SIDE];

__attribute__((noinline)) static void sweep(double next[SIDE][SIDE], double u[SIDE][SIDE])
{
    for (int j = 1; j < SIDE - 1; j++)
        for (int i = 1; i < SIDE - 1; i++)
            next[i][j] = 0.25 * (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1] + 1);
}

int main(void)
{
    for (int n = 0; n < SWEEPS; n++)
        sweep(grids[(n + 1) % 2], grids[n % 2]);

    double sum = 0;
    for (int i = 0; i < SIDE; i++)
        for (int j = 0; j < SIDE; j++)
            sum += grids[SWEEPS % 2][i][j];
    printf("sum after %d sweeps: %.17g\n", SWEEPS, sum);
    return 0;
}
