/* mpi_paths STEPS [FUNCTION]: two ranks, in which that function does half of its work. In each
 * step, rank 0 is late for the first barrier and early for the second. Prints the seconds of all
 * steps. */
#include <mpi.h>

#include "burn.h"

static const char *halved = "";

#define WORK(name)                                 \
    APART static void name(long turns)             \
    {                                              \
        turns /= 1 + (strcmp(halved, #name) == 0); \
        SPIN(turns);                               \
    }
WORK(on_path)
WORK(off_path)
WORK(other)

int main(int argc, char **argv)
{
    const long unit = 2000000;
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    halved = argc > 2 ? argv[2] : "";
    double start = MPI_Wtime();
    for (long step = strtol(argv[1], NULL, 10); step > 0; step--) {
        rank == 0 ? on_path(6 * unit) : other(2 * unit);
        MPI_Barrier(MPI_COMM_WORLD);
        rank == 0 ? off_path(3 * unit) : other(4 * unit);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    if (rank == 0)
        printf("%.4f\n", MPI_Wtime() - start);
    return MPI_Finalize();
}
