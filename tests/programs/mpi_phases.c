/* Marks phases with MPI_Pcontrol and NVTX, and makes known calls in each. With an argument, it
 * makes calls from three sites in each of so many phases. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "burn.h"
#include "nvtx_calls.h"

APART static void setup(void)
{
    BURN(0.3);
}

APART static void solve(void)
{
    BURN(0.3);
}

/* All phases call from this one site. */
APART static void exchange(int times)
{
    static double out[10], in[10];
    int rank, size;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int i = 0; i < times; i++)
        MPI_Sendrecv(out, 10, MPI_DOUBLE, (rank + 1) % size, 0, in, 10, MPI_DOUBLE,
                     (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void many_phases(int count)
{
    for (int level = 0; level < count; level++) {
        MPI_Pcontrol(level);
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Barrier(MPI_COMM_SELF);
        exchange(1);
    }
}

static void known_phases(void)
{
    exchange(1);
    MPI_Pcontrol(0);
    setup();
    exchange(2);
    MPI_Pcontrol(1, "not a name");
    solve();
    exchange(3);
    MPI_Pcontrol(1);
    nvtxRangePushA("halo");
    for (int i = 0; i < 4; i++) {
        exchange(1);
        usleep(400000);
    }
    nvtxRangePop();
}

int main(int argc, char **argv)
{
    nvtxInitialize(NULL);
    MPI_Init(&argc, &argv);
    if (argc > 1)
        many_phases((int)strtol(argv[1], NULL, 10));
    else
        known_phases();
    return MPI_Finalize();
}
