/* Reads a call's peer, bytes and requests. Fortran passes by reference what C passes by value. */
#include <dlfcn.h>

#include "inject/mpi/layer.h"

static const void *pointer_at(const struct call *call, int position)
{
    return (const void *)call->words[position - 1];
}

int call_int(const struct call *call, int position)
{
    return is_from_c(call) ? (int)call->words[position - 1]
                           : *(const int *)pointer_at(call, position);
}

static bool has_large_counts(const struct call *call)
{
    return call->binding == BINDING_C_LARGE || call->binding == BINDING_F08_LARGE ||
           call->binding == BINDING_F08_DESCRIPTORS_LARGE;
}

static int64_t large_count(const struct call *call, int position)
{
    return is_from_c(call) ? (int64_t)call->words[position - 1]
                           : *(const int64_t *)pointer_at(call, position);
}

static int64_t count_in_array(const struct call *call, int position, int index)
{
    const void *array = pointer_at(call, position);
    return has_large_counts(call) ? ((const int64_t *)array)[index] : ((const int *)array)[index];
}

static word handle_in_array(const struct call *call, int position, int index, enum handle_kind kind)
{
    const void *array = pointer_at(call, position);
    if (!is_from_c(call))
        return adapter->from_fortran(kind, ((const int *)array)[index]);
    return adapter->handle_size == sizeof(int) ? (word)((const int *)array)[index]
                                               : ((const word *)array)[index];
}

static word handle_at(const struct call *call, int position, enum handle_kind kind)
{
    if (!is_from_c(call))
        return handle_in_array(call, position, 0, kind);
    word handle = call->words[position - 1]; /* the rest of an int's register is undefined */
    return adapter->handle_size == sizeof(int) ? (word)(int)handle : handle;
}

const int *call_output(const struct call *call, int position)
{
    return pointer_at(call, position);
}

word call_communicator(const struct call *call)
{
    return handle_at(call, call->function->communicator, HANDLE_COMMUNICATOR);
}

word call_new_communicator(const struct call *call)
{
    return handle_in_array(call, call->function->fortran_arguments, 0, HANDLE_COMMUNICATOR);
}

word call_session(const struct call *call)
{
    return handle_in_array(call, call->function->session, 0, HANDLE_SESSION);
}

int call_request_count(const struct call *call)
{
    if (!pointer_at(call, call->function->request))
        return 0;
    return call->function->requests ? call_int(call, call->function->requests) : 1;
}

word call_request(const struct call *call, int index)
{
    /* Fortran's number names a request as well, and converting it can cost a lock. The flag keeps
     * it apart from C's pointers. */
    if (!is_from_c(call) && adapter->handle_size != sizeof(int))
        return (word)((const int *)pointer_at(call, call->function->request))[index] << 1 | 1;
    return handle_in_array(call, call->function->request, index, HANDLE_REQUEST);
}

/* Fortran's MPI_IN_PLACE is the address of a variable that each MPI names in its own way. */
static bool is_in_place(const struct call *call)
{
    static const void *_Atomic open_mpi, *_Atomic mpich_f08;
    static const void *const *_Atomic mpich;
    const void *buffer = pointer_at(call, 1);
    if (is_from_c(call))
        return buffer == adapter->in_place;
    if (call->binding >= BINDING_F08_DESCRIPTORS)
        buffer = *(const void *const *)buffer;
    if (!open_mpi && !mpich && !mpich_f08) {
        mpich_f08 = dlsym(RTLD_DEFAULT, "MPIR_F08_MPI_IN_PLACE");
        mpich = dlsym(RTLD_DEFAULT, "MPIR_F_MPI_IN_PLACE");
        open_mpi = dlsym(RTLD_DEFAULT, "mpi_fortran_in_place_");
        dlerror();
    }
    if (!open_mpi && !mpich) /* the receive arguments are at least safe to read */
        return true;
    return buffer == open_mpi || buffer == mpich_f08 || (mpich && buffer == *mpich);
}

/* A type need not be valid where none of it is sent. */
static int64_t bytes_of(int64_t count, word type)
{
    if (count <= 0)
        return 0;
    for (const struct common_type *known = world.types; known < world.types + COMMON_TYPES; known++)
        if (known->handle == type)
            return count * known->size;
    return count * adapter->type_size(type);
}

static int64_t supplied_count(const struct call *call, struct supply supply,
                              struct membership member)
{
    int64_t count = 0;
    switch (supply.extent) {
    case EXTENT_SUM:
        for (int rank = 0; rank < member.size; rank++)
            count += count_in_array(call, supply.count, rank);
        return count;
    case EXTENT_OWN:
        return count_in_array(call, supply.count, member.rank);
    case EXTENT_PARTITIONS:
        return large_count(call, supply.count) * call_int(call, supply.count - 1);
    default:
        count =
            has_large_counts(call) ? large_count(call, supply.count) : call_int(call, supply.count);
        return supply.extent == EXTENT_EACH ? count * member.size : count;
    }
}

static int64_t supplied_bytes(const struct call *call, struct supply supply,
                              struct membership member)
{
    if (supply.extent == EXTENT_NONE)
        return 0;
    if (supply.extent != EXTENT_TYPED)
        return bytes_of(supplied_count(call, supply, member),
                        handle_at(call, supply.type, HANDLE_TYPE));
    int64_t bytes = 0;
    for (int rank = 0; rank < member.size; rank++)
        bytes += bytes_of(count_in_array(call, supply.count, rank),
                          handle_in_array(call, supply.type, rank, HANDLE_TYPE));
    return bytes;
}

static int64_t collective_bytes(const struct call *call, word communicator)
{
    const struct function *function = call->function;
    struct membership member =
        communicator == world.communicator ? world.member : adapter->membership(communicator);
    if (!member.size)
        return 0;
    if (function->among_neighbours)
        member.size = adapter->neighbours(communicator);
    bool instead = function->root ? call_int(call, function->root) == member.rank
                                  : function->instead.extent && is_in_place(call);
    return supplied_bytes(call, instead ? function->instead : function->supply, member);
}

int call_source(const struct call *call)
{
    return adapter->world_rank(call_communicator(call), call_int(call, call->function->source));
}

struct traffic call_traffic(const struct call *call)
{
    const struct function *function = call->function;
    struct traffic traffic = {.peer = NO_PEER};
    word communicator = function->communicator ? call_communicator(call) : 0;
    if (function->peer)
        traffic.peer = adapter->world_rank(communicator, call_int(call, function->peer));
    else if (function->target && call_int(call, function->target) < 0)
        traffic.peer = NULL_PROCESS; /* no other negative rank is valid */
    if (traffic.peer == NULL_PROCESS)
        return (struct traffic){.peer = NO_PEER};
    traffic.sends = function->sends;
    traffic.is_real = true;
    traffic.bytes = function->communicator && !function->peer
                        ? collective_bytes(call, communicator)
                        : supplied_bytes(call, function->supply, (struct membership){0});
    return traffic;
}
