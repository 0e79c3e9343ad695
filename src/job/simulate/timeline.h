/* A run's GPU timeline as the input of a simulation. */
#ifndef FIRN_JOB_SIMULATE_TIMELINE_H
#define FIRN_JOB_SIMULATE_TIMELINE_H

#include "job/simulate/replaying.h"

/* Sets what a timeline implies, before the user's own settings. */
void timeline_preset(struct sim_settings *settings);
/* Once all settings are known: chooses the ranks and the network. */
int timeline_open(struct replaying *replaying, struct sim_settings *settings, struct error *err);
/* Fills in the row, and adds the notes. */
void timeline_tabulate(const struct replaying *replaying, const struct sim_settings *settings,
                       struct replay_row *row, struct run *simulated);

#endif
