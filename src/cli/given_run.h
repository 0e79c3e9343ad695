/* The run that a command's operand names. */
#ifndef FIRN_CLI_GIVEN_RUN_H
#define FIRN_CLI_GIVEN_RUN_H

#include "job/rebuild.h"

/* run_find and run_load. A command that needs no names reads counters and sensors, so of a
 * directory of runs it gets the newest that was measured. Free the run even if this fails. */
int load_given_run(struct run *run, const char *given, const struct settings *settings,
                   enum naming naming, struct error *err);

#endif
