/* Spends its time in memcpy, called from `pack` and from `unpack`.
 * "phases": first the one and then the other, as `firn annotate` tells.
 * "ranks": rank 0 packs, and rank 1 unpacks for twice as long.
 * "steps": they take turns every few milliseconds as MPI_Pcontrol tells, and only `unpack`
 * communicates.
 * "late": in each step only rank 0 packs, and then both enter a phase that has just a barrier. */
#include <mpi.h>

#include "burn.h"

static char source[1 << 20], target[1 << 20];
static volatile size_t size = sizeof source;

APART static void pack(double seconds)
{
    FOR_CPU_SECONDS (seconds)
        memcpy(target, source, size);
}

APART static void unpack(double seconds)
{
    FOR_CPU_SECONDS (seconds)
        memcpy(source, target, size);
}

static void annotate(const char *command)
{
    REQUIRE(system(command) == 0); // NOLINT(cert-env33-c)
}

static void take_steps(void)
{
    double sum = 1;
    for (int step = 0; step < 100; step++) {
        MPI_Pcontrol(1);
        pack(0.004);
        MPI_Pcontrol(2);
        unpack(0.008);
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    }
}

static void come_late(int rank)
{
    for (int step = 0; step < 20; step++) {
        MPI_Pcontrol(1);
        pack(rank ? 0 : 0.04);
        MPI_Pcontrol(2);
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

int main(int argc, char **argv)
{
    int rank;
    REQUIRE(argc == 2);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (strcmp(argv[1], "phases") == 0) {
        annotate("firn annotate setup");
        pack(0.9);
        annotate("firn annotate solve");
        unpack(0.6);
        annotate("firn annotate --end");
    } else if (strcmp(argv[1], "ranks") == 0) {
        (rank ? unpack : pack)(rank ? 1.2 : 0.6);
        MPI_Barrier(MPI_COMM_WORLD);
    } else if (strcmp(argv[1], "late") == 0) {
        come_late(rank);
    } else {
        take_steps();
    }
    MPI_Finalize();
}
