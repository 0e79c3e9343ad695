/* When each node was the job's. Where its marks are missing for long, either it ran something else,
 * or its collector was silent; only in the first case is that time not the job's. */
#ifndef FIRN_TELEMETRY_OCCUPANCY_H
#define FIRN_TELEMETRY_OCCUPANCY_H

#include "telemetry/scope.h"

/* Sets each node's `held` from its `reported`, and widens its GPUs' `held` in the same way.
 * `heartbeats` are the metrics that the marks' collector reports even without the job. */
void occupancy_settle(struct scope *scope, const text_list *heartbeats);

#endif
