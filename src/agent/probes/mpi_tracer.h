/* Moves a rank's trace from the ring that the MPI layer fills to its file. */
#ifndef FIRN_AGENT_PROBES_MPI_TRACER_H
#define FIRN_AGENT_PROBES_MPI_TRACER_H

#include <stddef.h>

#include "wire/mpi_stats.h"

/* A zeroed one does nothing. */
struct tracer {
    struct mpi_stats *stats;
    int fd;
    int64_t written_ns;
};

/* Turns tracing on, unless the file cannot be written. */
void tracer_open(struct tracer *tracer, struct mpi_stats *stats, const char *path,
                 const char *const *names, size_t count);
/* After a failure the ring fills, which ends the trace. The last call closes the file: on NFS,
 * other nodes need not see it whole before that. */
void tracer_drain(struct tracer *tracer, bool last);

#endif
