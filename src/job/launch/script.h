/* A script's launches. Each is a step of the script's run, and its ranks join that run as those of
 * a lead do. wire/script.h tells how a launcher comes here. */
#ifndef FIRN_JOB_LAUNCH_SCRIPT_H
#define FIRN_JOB_LAUNCH_SCRIPT_H

#include "job/settings.h"
#include "run/run.h"

/* Whether a word of the command names a launcher, or a script, which may start one. */
bool script_may_launch(char *const *argv);
/* Adds to the script's environment what its steps need. */
void script_name_run(const struct run *run, struct buffer *environment);
/* Keeps what this process starts out of an enclosing script's run. */
void script_leave(void);
/* For a rank on another node than the script, whose machine the run should have. */
void script_offer_machine(const struct run *run);
/* Once the script has ended: takes what its steps and their ranks have put into the manifest. */
void script_gather(struct run *run);

/* The script's run; false if there is none, or it is over. */
bool step_open_run(struct run *run);
/* Makes the launcher a step of that run, if its line is understood. Returns the words to run, or
 * NULL if they stay as they are. */
const char **step_begin(struct run *run, const struct settings *settings, char *const *argv);

#endif
