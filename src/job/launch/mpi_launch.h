/* What a run needs before ranks are launched, by a lead, by a step of a script or around peers. */
#ifndef FIRN_JOB_LAUNCH_MPI_LAUNCH_H
#define FIRN_JOB_LAUNCH_MPI_LAUNCH_H

#include "job/launch/launch_line.h"
#include "job/settings.h"
#include "run/run.h"

/* In both, `line` is NULL inside the launcher. */
void mpi_launch_provide_adapters(struct run *run, const struct settings *settings,
                                 const struct launch_line *line, const char *program);
void mpi_launch_prepare_tracing(struct run *run, const struct launch_line *line,
                                void (*measuring_link)(void));
/* For a launcher's line that runs unchanged. */
void mpi_launch_note_unread(struct run *run, const struct error *cause);

#endif
