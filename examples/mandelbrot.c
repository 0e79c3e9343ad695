/* Measures the area of the Mandelbrot set. Its ranks get equal numbers of rows, but not equal work.
 * docs/walkthroughs/slurm-mpi.md finds that out, and mandelbrot.patch cures it. */
#include <mpi.h>
#include <stdio.h>

#define SIDE 1200
#define MOST_TURNS 1800

__attribute__((noinline)) static int is_inside(double re, double im)
{
    double x = 0, y = 0;
    for (int turn = 0; turn < MOST_TURNS; turn++) {
        double next_x = x * x - y * y + re;
        y = 2 * x * y + im;
        x = next_x;
        if (x * x + y * y > 4)
            return 0;
    }
    return 1;
}

/* The set is symmetric, so the rows cover only its lower half. */
static long count_inside(int rank, int ranks)
{
    long inside = 0;
    for (int row = rank * SIDE / ranks; row < (rank + 1) * SIDE / ranks; row++)
        for (int column = 0; column < SIDE; column++)
            inside += is_inside(-2 + 2.5 * column / SIDE, -1.5 + 1.5 * row / SIDE);
    return inside;
}

int main(int argc, char **argv)
{
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    long own = count_inside(rank, ranks), inside = 0;
    MPI_Allreduce(&own, &inside, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        printf("area: %.6f\n", 2.5 * 3 * (double)inside / (SIDE * SIDE));
    return MPI_Finalize();
}
