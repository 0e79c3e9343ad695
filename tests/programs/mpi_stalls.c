/* mpi_stalls MODE [cured]: as stalls.c, for two ranks. Rank 0 prints what both have waited. */
#include <mpi.h>
#include <pthread.h>
#include <stdbool.h>
#include <unistd.h>

#include "burn.h"

enum {
    STEPS = 100,
    RECORDS = 4000, /* of each step */
    RECORD_BYTES = 64,
};

static int rank;
static bool is_cured;
static double waited;

APART static void work(long turns)
{
    SPIN(turns);
}

APART static void dump(MPI_File file, long step)
{
    static const char records[RECORDS * RECORD_BYTES];
    MPI_Status status;
    int size = is_cured ? (int)sizeof records : RECORD_BYTES;
    MPI_Offset start = (2 * step + rank) * (MPI_Offset)sizeof records;
    for (int at = 0; at < (int)sizeof records; at += size)
        MPI_File_write_at(file, start + at, records, size, MPI_BYTE, &status); /* the small write */
}

static void small_writes(void)
{
    MPI_File file;
    MPI_File_open(MPI_COMM_WORLD, "shared.dat", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL,
                  &file);
    for (int step = 0; step < STEPS; step++) {
        work(2000000);
        waited -= MPI_Wtime();
        dump(file, step);
        waited += MPI_Wtime();
    }
    MPI_File_close(&file);
}

APART static void fetch_input(void)
{
    usleep(10000); /* the sleep */
}

static void *await_message(void *tag)
{
    MPI_Recv(NULL, 0, MPI_BYTE, 1, (int)(long)tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return NULL;
}

/* Rank 1 sleeps, and rank 0 waits for it in two threads at once. */
static void late_sleeper(void)
{
    pthread_t second;
    if (rank == 0) {
        pthread_create(&second, NULL, await_message, (void *)1);
        await_message(NULL);
        pthread_join(second, NULL);
        return;
    }
    waited -= MPI_Wtime();
    for (int step = 0; step < STEPS && !is_cured; step++)
        fetch_input();
    waited += MPI_Wtime();
    for (int tag = 0; tag < 2; tag++)
        MPI_Send(NULL, 0, MPI_BYTE, 0, tag, MPI_COMM_WORLD);
}

static void even(void)
{
    for (int step = 0; step < 10 * STEPS; step++) {
        work(700000);
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

int main(int argc, char **argv)
{
    int provided;
    double sum;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    REQUIRE(argc > 1);
    is_cured = argc > 2;
    if (strcmp(argv[1], "small-writes") == 0)
        small_writes();
    else if (strcmp(argv[1], "late-sleeper") == 0)
        late_sleeper();
    else
        even();
    MPI_Reduce(&waited, &sum, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0)
        printf("{\"waited\": %.6f}\n", sum);
    return MPI_Finalize();
}
