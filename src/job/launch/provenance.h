#ifndef FIRN_JOB_LAUNCH_PROVENANCE_H
#define FIRN_JOB_LAUNCH_PROVENANCE_H

#include "job/settings.h"
#include "run/run.h"

/* Fills the manifest with all that is known before the launch. Borrows from the settings. The
 * environment is not recorded: it holds secrets. */
void provenance_record(struct run *run, const struct settings *settings, char *const *argv,
                       const char *executable);

/* The part of that which holds for an import too, whose job ran elsewhere. */
void provenance_record_command(struct run *run, const struct settings *settings, char *const *argv);

/* Fills in the commit and the state of the tree. Fails when git does. */
int provenance_ask_git(struct provenance *provenance, const struct settings *settings,
                       struct pool *strings, struct error *err);

#endif
