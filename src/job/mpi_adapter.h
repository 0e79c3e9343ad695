/* The MPI layer's adapter for a site's own MPI: built once with its mpicc, and cached. */
#ifndef FIRN_JOB_MPI_ADAPTER_H
#define FIRN_JOB_MPI_ADAPTER_H

#include "base/file.h"
#include "process/rank.h"
#include "wire/transport.h"

#define DEFAULT_MPICC "mpicc"

struct adapters {
    /* Joined by colons; "" if an installed adapter fits, or there is no mpicc. */
    struct path directories;
    struct error failure; /* of a build, with the compiler's words; or "" */
    bool is_needed;       /* the program links an MPI that has none. A script may need none */
};

/* `launcher` is the command that starts the ranks, or NULL. */
struct adapters mpi_adapters_provide(const char *program, const char *launcher, const char *mpicc);
/* Loads the MPI that goes with this launcher, or else that of mpicc, for firn's own use. */
const struct transport *mpi_transport_open(const struct rank_identity *identity, const char *mpicc,
                                           struct error *err);

#endif
