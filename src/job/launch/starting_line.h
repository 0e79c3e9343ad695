/* Where many ranks share each CPU, those that start first spin in MPI_Init, and hold up the firns
 * that still prepare the others. It is quicker to let all go together. */
#ifndef FIRN_JOB_LAUNCH_STARTING_LINE_H
#define FIRN_JOB_LAUNCH_STARTING_LINE_H

#include "process/rank.h"
#include "run/run.h"

/* Waits for the other ranks of such a node, but only while more keep coming. `step` may be NULL. */
void starting_line_wait(const struct run *run, const struct rank_identity *identity,
                        const char *step);

#endif
