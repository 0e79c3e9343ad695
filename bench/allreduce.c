/* Prints the nanoseconds that an MPI_Allreduce of one double takes, as the median of many rounds.
 * With the argument "start", prints the time since 1970 at which the last rank had entered main. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    ROUNDS = 101,
    STEPS = 10000,
};

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median_ns(void)
{
    double out = 1, in, rounds[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        double start = MPI_Wtime();
        for (int step = 0; step < STEPS; step++)
            MPI_Allreduce(&out, &in, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        rounds[round] = (MPI_Wtime() - start) / STEPS * 1e9;
    }
    qsort(rounds, ROUNDS, sizeof *rounds, by_value);
    return rounds[ROUNDS / 2];
}

int main(int argc, char **argv)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    double entered = (double)now.tv_sec + (double)now.tv_nsec / 1e9, figure = 0;
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (argc > 1 && strcmp(argv[1], "start") == 0)
        MPI_Reduce(&entered, &figure, 1, MPI_DOUBLE, MPI_MAX, 0, MPI_COMM_WORLD);
    else
        figure = median_ns();
    if (rank == 0)
        printf("%.3f\n", figure);
    return MPI_Finalize();
}
