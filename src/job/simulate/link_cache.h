/* The link of a launcher line: measured by a ping-pong, or remembered from an undisturbed one. */
#ifndef FIRN_JOB_SIMULATE_LINK_CACHE_H
#define FIRN_JOB_SIMULATE_LINK_CACHE_H

#include "job/launch/launch_line.h"
#include "run/link.h"

/* `starting` is called before a ping-pong, and may be NULL. */
int link_of_launch(const struct launch_line *line, void (*starting)(void),
                   struct measured_link *link, struct pool *strings, struct error *err);

#endif
