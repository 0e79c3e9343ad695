/* Usage: mpi4_calls [PART...]. Two ranks make a known set of calls that are newer than MPI 3.0, and
 * tests/cli/mpi_sums.bash has the sums. The parts are: large, persistent, partitioned, sessions. */
#include <mpi.h>
#include <string.h>
#include <unistd.h>

static int rank, other;
static double out[300], in[300];

#if MPI_VERSION >= 4
static void large(void)
{
    const MPI_Count counts[] = {3, 5}, theirs[] = {counts[rank], counts[rank]};
    const MPI_Aint places[] = {0, 10};
    MPI_Request request;
    MPI_Datatype huge;
    MPI_Allreduce_c(out, in, 4, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    MPI_Alltoallv_c(out, counts, places, MPI_DOUBLE, in, theirs, places, MPI_DOUBLE,
                    MPI_COMM_WORLD);
    MPI_Isendrecv(out, 6, MPI_DOUBLE, other, 0, in, 6, MPI_DOUBLE, other, 0, MPI_COMM_WORLD,
                  &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (rank == 0)
        MPI_Send_c(out, 9, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
    else
        MPI_Recv_c(in, 9, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    /* Only counts beyond an int show how they are read. In place and alone, none of it is touched.
     */
    MPI_Type_contiguous_c(2, MPI_BYTE, &huge);
    MPI_Type_commit(&huge);
    MPI_Bcast_c(out, 5000000000, huge, 0, MPI_COMM_SELF);
    MPI_Type_free(&huge);
}
#endif

static void persistent(void)
{
    MPI_Request requests[2];
    MPI_Allreduce_init(out, in, 5, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL,
                       &requests[0]);
    MPI_Bcast_init(out + 100, 2, MPI_DOUBLE, 1, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[1]);
    for (int i = 0; i < 3; i++) {
        MPI_Startall(2, requests);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

static void partitioned(void)
{
    MPI_Request request;
    if (rank == 1)
        MPI_Psend_init(out, 4, 10, MPI_DOUBLE, 0, 3, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    else
        MPI_Precv_init(in, 4, 10, MPI_DOUBLE, 1, 3, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    for (int i = 0; i < 2; i++) {
        MPI_Start(&request);
        if (rank == 1) {
            MPI_Pready(0, request);
            MPI_Pready_range(1, 3, request);
        }
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&request);
}

/* The communicator has the world's ranks the other way round. Rank 0 works four times as long. */
static void in_a_session(void)
{
    MPI_Session session;
    MPI_Group world, reversed;
    MPI_Comm pair;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &world);
    MPI_Group_rank(world, &rank);
    MPI_Group_incl(world, 2, (int[]){1, 0}, &reversed);
    MPI_Comm_create_from_group(reversed, "pair", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &pair);
    usleep(rank ? 200000 : 800000);
    if (rank == 0)
        MPI_Ssend(out, 11, MPI_DOUBLE, 0, 0, pair);
    else
        MPI_Recv(in, 11, MPI_DOUBLE, 1, 0, pair, MPI_STATUS_IGNORE);
    MPI_Comm_free(&pair);
    MPI_Group_free(&reversed);
    MPI_Group_free(&world);
    MPI_Session_finalize(&session);
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "sessions") == 0) {
        in_a_session();
        return 0;
    }
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    other = 1 - rank;
    for (char **part = argv + 1; *part; part++) {
#if MPI_VERSION >= 4
        if (strcmp(*part, "large") == 0)
            large();
#endif
        if (strcmp(*part, "persistent") == 0)
            persistent();
        if (strcmp(*part, "partitioned") == 0)
            partitioned();
        if (strcmp(*part, "sessions") == 0)
            in_a_session();
    }
    return MPI_Finalize();
}
