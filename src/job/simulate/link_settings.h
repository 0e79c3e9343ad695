/* A measured link as the settings of a simulation. */
#ifndef FIRN_JOB_SIMULATE_LINK_SETTINGS_H
#define FIRN_JOB_SIMULATE_LINK_SETTINGS_H

#include "run/run.h"
#include "sim/settings.h"

/* A link is not equally fast at all sizes, nor in both directions at once. This bandwidth gives the
 * run's own messages the time that the ping-pong says they take. */
double link_fitted_bandwidth(const struct measured_link *link, const struct pivot *pivot);

/* `origin` is that of sim_settings_set. */
int link_set_latency(struct sim_settings *settings, double seconds, const char *origin,
                     struct error *err);
int link_set_bandwidth(struct sim_settings *settings, double bytes_per_second, const char *origin,
                       struct error *err);

#endif
