/* Another tool that wraps MPI, and prints how many calls of MPI_Isend it saw. With -DBY_NAME it
 * looks the PMPI functions up, as I/O loggers do. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

#ifdef BY_NAME
#define REAL(name) ((__typeof__(&P##name))dlsym(RTLD_NEXT, "P" #name))
#else
#define REAL(name) P##name
#endif

static int sends;

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    return REAL(MPI_Init_thread)(argc, argv, required, provided);
}

int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    sends++;
    return REAL(MPI_Isend)(buf, count, datatype, dest, tag, comm, request);
}

int MPI_Finalize(void)
{
    printf("the tool saw %d\n", sends);
    return REAL(MPI_Finalize)();
}
