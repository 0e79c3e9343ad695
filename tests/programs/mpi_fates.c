/* Usage: mpi_fates FATE. Rank 1 works for 0.6 s and the others for 0.2 s; they wait for it, and
 * then it meets its fate. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "burn.h"

APART static void work(double seconds)
{
    BURN(seconds);
}

/* Past firn's layer, so that on any machine all ranks have the same useful time up to here. */
static void meet_unseen(void)
{
    MPI_Request request;
    PMPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (int done = 0; PMPI_Test(&request, &done, MPI_STATUS_IGNORE), !done;)
        usleep(500);
}

int main(int argc, char **argv)
{
    int rank, size, token = 0;
    const char *fate = argc > 1 ? argv[1] : "";
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    work(0.2);
    meet_unseen();
    work(rank == 1 ? 0.4 : 0);
    if (strcmp(fate, "ring") == 0)
        MPI_Sendrecv_replace(&token, 1, MPI_INT, (rank + 1) % size, 1, (rank + size - 1) % size, 1,
                             MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int peer = 0; rank == 1 && peer < size; peer++)
        MPI_Send(&token, 1, MPI_INT, peer == 1 ? MPI_PROC_NULL : peer, 0, MPI_COMM_WORLD);
    if (rank != 1 && size > 1)
        MPI_Recv(&token, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1) {
        usleep(*fate ? 200000 : 50000);
        if (strcmp(fate, "abort") == 0)
            MPI_Abort(MPI_COMM_WORLD, 7);
        if (strcmp(fate, "crash") == 0)
            raise(SIGSEGV);
        if (strcmp(fate, "exit") == 0)
            return 5;
        if (strcmp(fate, "hang") == 0)
            pause();
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    if (rank == 0 && strcmp(fate, "linger") == 0)
        sleep(6);
    return 0;
}
