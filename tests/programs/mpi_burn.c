/* mpi_burn SECONDS [COMMAND]: each rank has one hotspot. Once all have begun, rank 0 runs the
 * command. Ranks sleep while they wait, so that many can share a few CPUs. */
#include <mpi.h>
#include <unistd.h>

#include "burn.h"

APART static void work(double seconds)
{
    BURN(seconds); /* the hot line */
}

static void meet(void)
{
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE), !done;)
        usleep(20000);
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    meet();
    if (rank == 0 && argc > 2)
        REQUIRE(system(argv[2]) == 0); // NOLINT(cert-env33-c)
    work(strtod(argv[1], NULL));
    meet();
    MPI_Finalize();
    return 0;
}
