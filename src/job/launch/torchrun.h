/* What is particular to torchrun: each node starts its own, and it runs a Python of its own. */
#ifndef FIRN_JOB_LAUNCH_TORCHRUN_H
#define FIRN_JOB_LAUNCH_TORCHRUN_H

#include "job/launch/launch_line.h"
#include "job/launch/rendezvous.h"

/* False unless the line is one node's torchrun of several. */
bool torchrun_party(const struct launch_line *line, struct party *party);
/* For a rank: the Python of the torchrun that has started it. The caller frees it. */
char *torchrun_python(void);

#endif
