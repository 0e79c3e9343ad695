/* Why an AMD GPU is held down, from its gpu_metrics: a binary table with a layout for each version.
 */
#ifndef FIRN_SENSORS_AMDGPU_THROTTLE_H
#define FIRN_SENSORS_AMDGPU_THROTTLE_H

#include "base/buffer.h"

/* Shares from 0 to 1; NaN where the table does not tell. */
struct throttling {
    double power, thermal, hardware;
};

/* The previous table's counts, for the versions that have counters. Zeroed before the first. */
struct throttle_history {
    uint32_t cycles, prochot, power, heat[3];
};

struct throttling amdgpu_throttling(const struct buffer *table, struct throttle_history *history);

#endif
