/* Which GPUs a process's environment gives it. */
#ifndef FIRN_SENSORS_VISIBILITY_H
#define FIRN_SENSORS_VISIBILITY_H

#include "sensors/readings.h"

/* `environment` is in the format of /proc. `is_of_run` means that the process is of our own job. */
struct gpu_visibility visibility_read(const struct buffer *environment, enum gpu_vendor vendor,
                                      bool is_of_run, struct pool *strings);
/* `of_vendor` are the readings of the sensor that has seen the GPU. */
bool visibility_includes(const struct gpu_visibility *visibility, const struct seen_gpu *gpu,
                         const struct readings *of_vendor);

#endif
