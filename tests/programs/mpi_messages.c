/* Little but messages, in the common patterns.  Usage: PATTERN BYTES STEPS [LATE_MICROSECONDS]
 * Each step writes what it sends and reads what it has received. Rank 0 is late for each. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD
enum {
    BURST = 16
};

static int rank, ranks, up, down, count;
static double *in, *out;
static MPI_Datatype every_other;

static void ring(void)
{
    MPI_Sendrecv(out, count, MPI_DOUBLE, up, 0, in, count, MPI_DOUBLE, down, 0, WORLD,
                 MPI_STATUS_IGNORE);
}

static void strided(void)
{
    MPI_Sendrecv(out, 1, every_other, up, 0, in, 1, every_other, down, 0, WORLD, MPI_STATUS_IGNORE);
}

static void burst(void)
{
    MPI_Request requests[2 * BURST];
    for (long i = 0; i < BURST; i++)
        MPI_Irecv(in + i * count, count, MPI_DOUBLE, down, 0, WORLD, &requests[i]);
    for (long i = 0; i < BURST; i++)
        MPI_Isend(out + i * count, count, MPI_DOUBLE, up, 0, WORLD, &requests[BURST + i]);
    MPI_Waitall(2 * BURST, requests, (MPI_Status[2 * BURST]){0});
}

static void stream(void)
{
    if (rank)
        MPI_Recv(in, count, MPI_DOUBLE, down, 0, WORLD, MPI_STATUS_IGNORE);
    if (up)
        MPI_Send(out, count, MPI_DOUBLE, up, 0, WORLD);
}

static void token(void)
{
    stream();
    if (!up)
        MPI_Send(out, count, MPI_DOUBLE, up, 0, WORLD);
    if (!rank)
        MPI_Recv(in, count, MPI_DOUBLE, down, 0, WORLD, MPI_STATUS_IGNORE);
}

static void allreduce(void)
{
    MPI_Allreduce(out, in, count, MPI_DOUBLE, MPI_SUM, WORLD);
}

static void broadcast(void)
{
    MPI_Bcast(rank ? in : out, count, MPI_DOUBLE, 0, WORLD);
}

static void alltoall(void)
{
    MPI_Alltoall(out, count, MPI_DOUBLE, in, count, MPI_DOUBLE, WORLD);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    const struct pattern {
        const char *name;
        void (*exchange)(void);
        long buffers;
    } patterns[] =
        {{"ring", ring, 1},           {"strided", strided, 2},       {"burst", burst, BURST},
         {"stream", stream, 1},       {"token", token, 1},           {"allreduce", allreduce, 1},
         {"broadcast", broadcast, 1}, {"alltoall", alltoall, ranks}, {0}},
      *pattern = patterns;
    while (argc > 3 && pattern->name && strcmp(pattern->name, argv[1]) != 0)
        pattern++;
    if (argc <= 3 || !pattern->name)
        return MPI_Abort(WORLD, 2);
    up = (rank + 1) % ranks;
    down = (rank + ranks - 1) % ranks;
    count = (int)strtol(argv[2], NULL, 10) / 8;
    long steps = strtol(argv[3], NULL, 10), cells = pattern->buffers * count;
    double late = argc > 4 && !rank ? 1e-6 * strtod(argv[4], NULL) : 0, start = MPI_Wtime();
    in = calloc((size_t)cells + 1, sizeof *in);
    out = calloc((size_t)cells + 1, sizeof *out);
    MPI_Type_vector(count, 1, 2, MPI_DOUBLE, &every_other);
    MPI_Type_commit(&every_other);
    for (long step = 0; step < steps; step++) {
        for (long at = 0; at < cells; at++)
            out[at] = 0.25 * in[at] + 1;
        for (double until = late > 0 ? MPI_Wtime() + late : 0; late > 0 && MPI_Wtime() < until;)
            continue;
        pattern->exchange();
    }
    MPI_Barrier(WORLD);
    if (rank == 0)
        printf("%ld steps in %.4f s\n", steps, MPI_Wtime() - start);
    MPI_Type_free(&every_other);
    return MPI_Finalize();
}
