/* All that the MPI layer needs to know of one MPI's ABI. An adapter is built against that MPI, and
 * loaded only into a process that already runs it. */
#ifndef FIRN_INJECT_MPI_ADAPTER_H
#define FIRN_INJECT_MPI_ADAPTER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ADAPTER_SYMBOL "firn_adapter_2"

/* An argument as it lies in a register. Every argument of the counted functions fits one. */
typedef uintptr_t word;

enum {
    NO_PEER = -1,      /* any source, or a process outside this world */
    NULL_PROCESS = -2, /* nothing is sent */
};

enum handle_kind {
    HANDLE_COMMUNICATOR,
    HANDLE_TYPE,
    HANDLE_REQUEST,
    HANDLE_SESSION,
};

struct membership {
    int rank, size; /* the size is 0 on an intercommunicator */
};

enum {
    COMMON_TYPES = 8
};

/* What saves most calls a question to the library. */
struct world {
    word communicator;
    struct membership member;
    bool concurrent; /* MPI_THREAD_MULTIPLE */
    struct common_type {
        word handle;
        int64_t size;
    } types[COMMON_TYPES];
};

/* Handles must be valid: ask only after the application's own call has succeeded. */
struct adapter {
    size_t handle_size;
    const void *in_place;
    /* Each time that MPI has been opened. False unless MPI_COMM_WORLD or the session is usable. */
    bool (*open)(struct world *world);
    /* Names an open session, from which to learn the world's ranks without MPI_Init; or 0. */
    void (*use_session)(word session);
    word (*from_fortran)(enum handle_kind kind, int handle);
    int64_t (*type_size)(word type);
    int (*world_rank)(word communicator, int rank);
    struct membership (*membership)(word communicator);
    int (*neighbours)(word communicator);
    /* A number that lasts as long as the communicator, and starts as 0; or NULL. */
    uint32_t *(*note)(word communicator);
};

#endif
