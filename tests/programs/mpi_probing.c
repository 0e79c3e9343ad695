/* Uses MPI_Bcast_c where the library has it, as mpi4py does, and prints what each way of asking
 * finds. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

int large_broadcast(void *buffer, MPI_Count count, MPI_Datatype type, int root,
                    MPI_Comm comm) __asm__("MPI_Bcast_c") __attribute__((weak));

int main(void)
{
    int token = 0;
    MPI_Init(NULL, NULL);
    int code = large_broadcast ? large_broadcast(&token, 1, MPI_INT, 0, MPI_COMM_WORLD)
                               : MPI_Bcast(&token, 1, MPI_INT, 0, MPI_COMM_WORLD);
    printf("%d %d %d\n", code, large_broadcast != NULL,
           dlsym(RTLD_DEFAULT, "MPI_Buffer_flush") != NULL);
    return MPI_Finalize();
}
