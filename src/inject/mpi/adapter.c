/* The only part of the MPI layer that is built for each MPI. Its source is installed, so that a
 * site's mpicc can build it. */
#include <mpi.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "adapter.h"

#ifdef MPI_ABI_VERSION
#define FROM_FORTRAN(Kind, handle) (word) PMPI_##Kind##_fromint(handle)
#else
#define FROM_FORTRAN(Kind, handle) (word) PMPI_##Kind##_f2c(handle)
_Static_assert(sizeof(MPI_Fint) == sizeof(int), "Fortran's integers are read as int");
#endif

/* Declared here, as the library that runs may have sessions though this mpi.h has none. */
__attribute__((weak)) int
group_from_session(word session, const char *set,
                   MPI_Group *group) __asm__("PMPI_Group_from_session_pset");
__attribute__((weak)) word session_from_fortran(int handle) __asm__("PMPI_Session_f2c");

enum {
    UNTRANSLATED = -3
};

/* A communicator's attribute. Ranks are translated as they are met: all at once is quadratic. */
struct peers {
    int count;
    struct membership member;
    uint32_t note;
    _Atomic int world_ranks[];
};

static int peers_key, world_size;
static _Atomic word open_session;
static pthread_mutex_t attaching = PTHREAD_MUTEX_INITIALIZER;
static _Atomic unsigned freed_communicators; /* a handle may be used again */
static _Thread_local struct {
    MPI_Comm communicator;
    unsigned freed_communicators;
    struct peers *peers;
} latest;

static int forget_peers(MPI_Comm communicator, int key, void *peers, void *unused)
{
    (void)communicator, (void)key, (void)unused;
    freed_communicators++;
    free(peers);
    return MPI_SUCCESS;
}

static bool has_world_model(void)
{
    int initialised = 0, finalised = 0;
    PMPI_Initialized(&initialised);
    PMPI_Finalized(&finalised);
    return initialised && !finalised;
}

/* The caller frees it at once, as a session cannot end while it has groups. */
static bool make_world_group(MPI_Group *group)
{
    if (has_world_model())
        return PMPI_Comm_group(MPI_COMM_WORLD, group) == MPI_SUCCESS;
    word session = open_session;
    return session && group_from_session &&
           group_from_session(session, "mpi://WORLD", group) == MPI_SUCCESS;
}

static bool open_world(struct world *world)
{
    MPI_Group group;
    int level = MPI_THREAD_MULTIPLE;
    if (!make_world_group(&group))
        return false;
    *world = (struct world){
        .communicator = (word)MPI_COMM_WORLD,
        .types = {{(word)MPI_DOUBLE, sizeof(double)},
                  {(word)MPI_INT, sizeof(int)},
                  {(word)MPI_FLOAT, sizeof(float)},
                  {(word)MPI_BYTE, 1},
                  {(word)MPI_CHAR, 1},
                  {(word)MPI_LONG, sizeof(long)},
                  {(word)MPI_LONG_LONG, sizeof(long long)},
                  {(word)MPI_INT64_T, sizeof(int64_t)}},
    };
    PMPI_Group_rank(group, &world->member.rank);
    PMPI_Group_size(group, &world->member.size);
    PMPI_Group_free(&group);
    if (has_world_model())
        PMPI_Query_thread(&level);
    world->concurrent = level == MPI_THREAD_MULTIPLE;
    world_size = world->member.size;
    freed_communicators++;
    return PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, forget_peers, &peers_key, NULL) ==
           MPI_SUCCESS;
}

static void use_session(word session)
{
    open_session = session;
}

static word from_fortran(enum handle_kind kind, int handle)
{
    if (kind == HANDLE_SESSION) /* where handles are integers, there may be no such function */
        return session_from_fortran ? session_from_fortran(handle) : (word)handle;
    if (kind == HANDLE_COMMUNICATOR)
        return FROM_FORTRAN(Comm, handle);
    return kind == HANDLE_TYPE ? FROM_FORTRAN(Type, handle) : FROM_FORTRAN(Request, handle);
}

static int64_t type_size(word type)
{
    MPI_Count size = 0;
    PMPI_Type_size_x((MPI_Datatype)type, &size);
    return size;
}

static bool is_inter(MPI_Comm communicator)
{
    int inter = 0;
    PMPI_Comm_test_inter(communicator, &inter);
    return inter;
}

static struct peers *attach_peers(MPI_Comm communicator)
{
    int count = 0;
    (is_inter(communicator) ? PMPI_Comm_remote_size : PMPI_Comm_size)(communicator, &count);
    struct peers *peers = malloc(sizeof *peers + (size_t)count * sizeof *peers->world_ranks);
    if (!peers)
        return NULL;
    peers->count = count;
    peers->note = 0;
    peers->member = (struct membership){.size = is_inter(communicator) ? 0 : count};
    PMPI_Comm_rank(communicator, &peers->member.rank);
    for (int rank = 0; rank < count; rank++)
        atomic_init(&peers->world_ranks[rank], UNTRANSLATED);
    PMPI_Comm_set_attr(communicator, peers_key, peers);
    return peers;
}

static struct peers *peers_of(MPI_Comm communicator)
{
    if (latest.peers && latest.communicator == communicator &&
        latest.freed_communicators == freed_communicators)
        return latest.peers;
    latest.communicator = communicator;
    latest.freed_communicators = freed_communicators;
    int found = 0;
    PMPI_Comm_get_attr(communicator, peers_key, &latest.peers, &found);
    if (!found) {
        pthread_mutex_lock(&attaching);
        PMPI_Comm_get_attr(communicator, peers_key, &latest.peers, &found);
        if (!found)
            latest.peers = attach_peers(communicator);
        pthread_mutex_unlock(&attaching);
    }
    return latest.peers;
}

static int translate(MPI_Comm communicator, int rank)
{
    MPI_Group group, world;
    int translated = MPI_UNDEFINED;
    if (!make_world_group(&world))
        return NO_PEER;
    (is_inter(communicator) ? PMPI_Comm_remote_group : PMPI_Comm_group)(communicator, &group);
    PMPI_Group_translate_ranks(group, 1, &rank, world, &translated);
    PMPI_Group_free(&group);
    PMPI_Group_free(&world);
    return translated >= 0 && translated < world_size ? translated : NO_PEER;
}

static int world_rank(word handle, int rank)
{
    MPI_Comm communicator = (MPI_Comm)handle;
    if (rank < 0)
        return rank == MPI_PROC_NULL ? NULL_PROCESS : NO_PEER;
    if (communicator == MPI_COMM_WORLD)
        return rank;
    struct peers *peers = peers_of(communicator);
    if (!peers || rank >= peers->count)
        return NO_PEER;
    if (peers->world_ranks[rank] == UNTRANSLATED)
        peers->world_ranks[rank] = translate(communicator, rank);
    return peers->world_ranks[rank];
}

static struct membership membership(word handle)
{
    const struct peers *peers = peers_of((MPI_Comm)handle);
    return peers ? peers->member : (struct membership){0};
}

static int neighbours(word handle)
{
    MPI_Comm communicator = (MPI_Comm)handle;
    int topology, count = 0, sources, weighted;
    PMPI_Topo_test(communicator, &topology);
    if (topology == MPI_CART)
        PMPI_Cartdim_get(communicator, &count);
    else if (topology == MPI_GRAPH)
        PMPI_Graph_neighbors_count(communicator, membership(handle).rank, &count);
    else if (topology == MPI_DIST_GRAPH)
        PMPI_Dist_graph_neighbors_count(communicator, &sources, &count, &weighted);
    return topology == MPI_CART ? 2 * count : count;
}

static uint32_t *note(word handle)
{
    struct peers *peers = (MPI_Comm)handle == MPI_COMM_NULL ? NULL : peers_of((MPI_Comm)handle);
    return peers ? &peers->note : NULL;
}

_Static_assert(sizeof(MPI_Request) == sizeof(MPI_Datatype), "handles have one size");

__attribute__((visibility("default"))) const struct adapter firn_adapter_2 = {
    .handle_size = sizeof(MPI_Request),
    .in_place = MPI_IN_PLACE,
    .open = open_world,
    .use_session = use_session,
    .from_fortran = from_fortran,
    .type_size = type_size,
    .world_rank = world_rank,
    .membership = membership,
    .neighbours = neighbours,
    .note = note,
};
