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

/* So that rank 1 is late by its whole excess, however slow a busy machine makes the others. Whoever
 * waits does so in MPI, where it adds to no rank's useful time. */
static void check_in_with_late_rank(int size)
{
    int one = 1, sum;
    MPI_Reduce(&one, &sum, 1, MPI_INT, MPI_SUM, 1 % size, MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    int rank, size, token = 0;
    const char *fate = argc > 1 ? argv[1] : "";
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    work(0.2);
    check_in_with_late_rank(size);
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
