/* The mapping file: a line for each rank with its server, and after '@' one for each scale-up
 * group. */
#ifndef FIRN_SIM_MAPPING_H
#define FIRN_SIM_MAPPING_H

#include "sim/placement.h"

/* Fills in the placement's locations and groups, but not the groups' sizes. */
int mapping_load(struct placement *placement, const char *path, struct error *err);

#endif
