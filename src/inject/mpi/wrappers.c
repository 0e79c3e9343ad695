/* The entry points: each MPI function under its names in C and in Fortran. */
#include "inject/mpi/layer.h"

/* Programs call these millions of times. Each gets a copy of the whole path, from which the
 * compiler drops all that its row rules out. */
EXPORTED __attribute__((flatten)) entry_point MPI_Allreduce, MPI_Barrier, MPI_Bcast, MPI_Reduce,
    MPI_Send, MPI_Isend, MPI_Recv, MPI_Irecv, MPI_Sendrecv, MPI_Wait, MPI_Waitall, MPI_Test,
    MPI_Iprobe, MPI_Allreduce_c;

#define WRAPPER(symbol, id, binding)                                                   \
    EXPORTED entry_point symbol;                                                       \
    int symbol(PARAMETERS)                                                             \
    {                                                                                  \
        return intercept(id, binding, __builtin_return_address(0),                     \
                         (word[MAX_WORDS]){a, b, c, d, e, f, g, h, i, j, k, l, m, n}); \
    }

/* Not the Fortran names without an underscore: `mpi_init` is a name in cryptography, too. */
#define AS_WRAPPERS(Name, name, ...)                                          \
    WRAPPER(MPI_##Name, FUNCTION_##Name, BINDING_C)                           \
    WRAPPER(mpi_##name##_, FUNCTION_##Name, BINDING_FORTRAN)                  \
    WRAPPER(mpi_##name##__, FUNCTION_##Name, BINDING_FORTRAN_TWO_UNDERSCORES) \
    WRAPPER(mpi_##name##_f08_, FUNCTION_##Name, BINDING_F08)                  \
    WRAPPER(mpi_##name##_f08ts_, FUNCTION_##Name, BINDING_F08_DESCRIPTORS)

#define AS_LARGE_WRAPPERS(Name, name, ...)                           \
    AS_WRAPPERS(Name, name, )                                        \
    WRAPPER(MPI_##Name##_c, FUNCTION_##Name, BINDING_C_LARGE)        \
    WRAPPER(mpi_##name##_c_f08_, FUNCTION_##Name, BINDING_F08_LARGE) \
    WRAPPER(mpi_##name##_c_f08ts_, FUNCTION_##Name, BINDING_F08_DESCRIPTORS_LARGE)

MPI_FUNCTIONS(AS_WRAPPERS, AS_LARGE_WRAPPERS)

/* It marks a phase, and is no counted call. */
#define PCONTROL_WRAPPER(symbol, binding)                                                       \
    EXPORTED entry_point symbol;                                                                \
    int symbol(PARAMETERS)                                                                      \
    {                                                                                           \
        return intercept_pcontrol(binding, __builtin_return_address(0),                         \
                                  (word[MAX_WORDS]){a, b, c, d, e, f, g, h, i, j, k, l, m, n}); \
    }

PCONTROL_WRAPPER(MPI_Pcontrol, BINDING_C)
PCONTROL_WRAPPER(mpi_pcontrol_, BINDING_FORTRAN)
PCONTROL_WRAPPER(mpi_pcontrol__, BINDING_FORTRAN_TWO_UNDERSCORES)
PCONTROL_WRAPPER(mpi_pcontrol_f08_, BINDING_F08)
