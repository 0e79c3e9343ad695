/* Two ranks whose time depends on an order that a replay can get wrong. The argument names it. */
#include <mpi.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD

static int rank;

static void work_on(int which)
{
    if (rank == which)
        usleep(150000);
}

static void send_tag(int tag, MPI_Comm communicator)
{
    MPI_Send(NULL, 0, MPI_CHAR, !rank, tag, communicator);
}

static void receive_tag(int tag, MPI_Comm communicator)
{
    MPI_Recv(NULL, 0, MPI_CHAR, !rank, tag, communicator, MPI_STATUS_IGNORE);
}

static void twins(void)
{
    MPI_Comm twin;
    MPI_Request request;
    MPI_Comm_dup(WORLD, &twin);
    if (rank) {
        MPI_Irecv(NULL, 0, MPI_CHAR, 0, 1, twin, &request);
        receive_tag(1, WORLD);
        send_tag(2, WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        work_on(0);
        send_tag(1, WORLD);
        receive_tag(2, WORLD);
        send_tag(1, twin);
    }
}

static void probe(int blocks)
{
    work_on(0);
    if (rank == 0) {
        send_tag(1, WORLD);
        return;
    }
    if (blocks)
        MPI_Probe(0, 1, WORLD, MPI_STATUS_IGNORE);
    for (int found = blocks; !found;)
        MPI_Iprobe(0, 1, WORLD, &found, MPI_STATUS_IGNORE);
    work_on(1);
    receive_tag(1, WORLD);
}

static void ssend(void)
{
    work_on(1);
    if (rank)
        receive_tag(1, WORLD);
    else
        MPI_Ssend(NULL, 0, MPI_CHAR, 1, 1, WORLD);
    work_on(0);
}

static void *ask(void *unused)
{
    MPI_Sendrecv(NULL, 0, MPI_CHAR, 1, 1, NULL, 0, MPI_CHAR, 1, 3, WORLD, MPI_STATUS_IGNORE);
    return unused;
}

static void threads(void)
{
    pthread_t thread;
    if (rank) {
        receive_tag(1, WORLD);
        send_tag(2, WORLD);
        work_on(1);
        send_tag(3, WORLD);
    } else if (pthread_create(&thread, NULL, ask, NULL) == 0) {
        receive_tag(2, WORLD);
        pthread_join(thread, NULL);
    }
}

static void cancel(void)
{
    MPI_Request request;
    if (rank) {
        MPI_Irecv(NULL, 0, MPI_CHAR, 0, 1, WORLD, &request);
        receive_tag(2, WORLD);
        MPI_Cancel(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        receive_tag(1, WORLD);
    } else {
        send_tag(1, WORLD);
        send_tag(2, WORLD);
        work_on(0);
        send_tag(1, WORLD);
    }
    work_on(1);
}

static void unseen(void)
{
#if MPI_VERSION >= 4
    MPI_Request request;
    work_on(0);
    PMPI_Isendrecv(NULL, 0, MPI_CHAR, !rank, 1, NULL, 0, MPI_CHAR, !rank, 1, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
#endif
}

int main(int argc, char **argv)
{
    int level;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
    MPI_Comm_rank(WORLD, &rank);
    if (strstr(argv[1], "probe"))
        probe(*argv[1] == 'p');
    else if (strcmp(argv[1], "twins") == 0)
        twins();
    else if (strcmp(argv[1], "ssend") == 0)
        ssend();
    else if (strcmp(argv[1], "threads") == 0)
        threads();
    else if (strcmp(argv[1], "cancel") == 0)
        cancel();
    else
        unseen();
    return MPI_Finalize();
}
