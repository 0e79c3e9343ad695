#include "job/launch/program.h"

#include "run/tables/code.h"
#include "symbols/binary.h"

#define FORTRAN_MPI_LIBRARIES "libmpi_mpifh* libmpi_usempi* libmpichfort* libmpifort*"

struct program program_inspect(const char *path)
{
    struct error ignored;
    struct binary *binary = binary_open(path, &ignored);
    if (!binary)
        return (struct program){0};
    struct program program = {
        .is_static = binary_is_static(binary),
        .links_mpi = binary_needed(binary, MPI_LIBRARIES " " FORTRAN_MPI_LIBRARIES),
        .links_sanitizer = binary_needed(binary, "libasan.so* libclang_rt.asan*"),
        .probes_for_mpi =
            !binary_needed(binary, MPI_LIBRARIES) && binary_refers_weakly(binary, "MPI_* mpi_*_"),
    };
    binary_close(binary);
    return program;
}
