/* Three ranks make a known set of calls. mpi_calls.F90 makes the same, and mpi_sums.bash has the
 * sums. */
#include <mpi.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    RANKS = 3,
    THREADS = 4,
    MESSAGES = 2000,
};

static int rank, next, previous;
static double out[300], in[300];

static void expect(int holds)
{
    if (!holds)
        MPI_Abort(MPI_COMM_WORLD, 99);
}

static void point_to_point(void)
{
    MPI_Request requests[2];
    for (int i = 0; i < 10; i++) {
        MPI_Irecv(in, 100, MPI_DOUBLE, previous, 0, MPI_COMM_WORLD, &requests[0]);
        MPI_Isend(out, 100, MPI_DOUBLE, next, 0, MPI_COMM_WORLD, &requests[1]); /* ring-site */
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    MPI_Recv_init(in, 7, MPI_DOUBLE, next, 1, MPI_COMM_WORLD, &requests[0]);
    MPI_Send_init(out, 7, MPI_DOUBLE, previous, 1, MPI_COMM_WORLD, &requests[1]);
    for (int i = 0; i < 5; i++) {
        MPI_Startall(2, requests);
        MPI_Waitall(2, requests,
                    MPI_STATUSES_IGNORE); // NOLINT(clang-analyzer-optin.mpi.MPI-Checker)
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
    MPI_Send(out, 50, MPI_DOUBLE, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
}

/* World ranks 2 and 0 are ranks 0 and 1 of a communicator. */
static void in_a_subcommunicator(void)
{
    MPI_Comm pair;
    MPI_Datatype triple;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &pair);
    MPI_Type_vector(3, 1, 2, MPI_DOUBLE, &triple);
    MPI_Type_commit(&triple);
    if (rank == 2)
        MPI_Send(out, 2, triple, 1, 0, pair);
    if (rank == 0)
        MPI_Recv(in, 6, MPI_DOUBLE, MPI_ANY_SOURCE, 0, pair, MPI_STATUS_IGNORE);
    MPI_Type_free(&triple);
    MPI_Comm_free(&pair);
}

static void collectives(void)
{
    int twos[RANKS] = {2, 2, 2}, offsets[RANKS] = {0, 10, 20}, rising[RANKS] = {1, 2, 3};
    int own[RANKS] = {rank + 1, rank + 1, rank + 1}, nonsense[RANKS] = {9, 9, 9};
    in[0] = rank + 1;
    MPI_Allreduce(MPI_IN_PLACE, in, 4, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    expect(in[0] == 6);
    MPI_Bcast(in, 9, MPI_DOUBLE, 1, MPI_COMM_WORLD);
    if (rank == 0)
        MPI_Gather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 5, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    else
        MPI_Gather(out, 5, MPI_DOUBLE, in, 0, MPI_DATATYPE_NULL, 0, MPI_COMM_WORLD);
    MPI_Alltoallv(out, rising, offsets, MPI_DOUBLE, in, own, offsets, MPI_DOUBLE, MPI_COMM_WORLD);
    MPI_Alltoallv(MPI_IN_PLACE, nonsense, offsets, MPI_DOUBLE, in, twos, offsets, MPI_DOUBLE,
                  MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void *exchange(void *communicator)
{
    char sent = 0, received;
    for (int i = 0; i < MESSAGES; i++)
        MPI_Sendrecv(&sent, 1, MPI_CHAR, rank, 0, &received, 1, MPI_CHAR, rank, 0,
                     *(MPI_Comm *)communicator, MPI_STATUS_IGNORE);
    return NULL;
}

static void in_threads(void)
{
    pthread_t threads[THREADS];
    MPI_Comm communicators[THREADS];
    for (int i = 0; i < THREADS; i++)
        MPI_Comm_dup(MPI_COMM_WORLD, &communicators[i]);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, exchange, &communicators[i]);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

/* The last rank has nobody to its right. */
static void one_sided(void)
{
    MPI_Win window;
    double *cells;
    MPI_Win_allocate(3 * sizeof *cells, sizeof *cells, MPI_INFO_NULL, MPI_COMM_WORLD, &cells,
                     &window);
    MPI_Win_fence(0, window);
    MPI_Put(out, 3, MPI_DOUBLE, next ? next : MPI_PROC_NULL, 0, 3, MPI_DOUBLE, window);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
}

int main(int argc, char **argv)
{
    int level, threaded = argc > 1 && strcmp(argv[1], "threads") == 0;
    MPI_Init_thread(&argc, &argv, threaded ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    next = (rank + 1) % RANKS;
    previous = (rank + RANKS - 1) % RANKS;
    if (threaded) {
        expect(level == MPI_THREAD_MULTIPLE);
        in_threads();
    } else if (argc > 1) {
        one_sided();
    } else {
        point_to_point();
        in_a_subcommunicator();
        collectives();
    }
    return MPI_Finalize();
}
