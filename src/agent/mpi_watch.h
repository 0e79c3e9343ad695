/* The agent's side of the MPI layer: owns the MPI statistics, and copies it to the journal. */
#ifndef FIRN_AGENT_MPI_WATCH_H
#define FIRN_AGENT_MPI_WATCH_H

#include "agent/modules.h"

/* Borrows both. `trace` is the file for one, or "". NULL if there is no shared memory to be had. */
struct mpi_watch *mpi_watch_open(struct modules *modules, struct journal_writer *journal,
                                 const char *trace);
void mpi_watch_close(struct mpi_watch *watch); /* accepts NULL */
int mpi_watch_fd(const struct mpi_watch *watch);

/* The time in MPI so far, with that of a call that is under way; UNKNOWN_COUNT before any call. */
int64_t mpi_watch_busy_ns(const struct mpi_watch *watch);
/* Writes the rank's state. Unless this is the `last` time, the totals of each site and peer follow
 * only when the run has grown by a tenth: a job may have millions of them. Accepts NULL. */
void mpi_watch_write(struct mpi_watch *watch, bool last);
/* Moves the trace on, if there is one. Accepts NULL. */
void mpi_watch_drain(struct mpi_watch *watch, bool last);

#endif
