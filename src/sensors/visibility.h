/* Which GPUs a process's environment gives it. */
#ifndef FIRN_SENSORS_VISIBILITY_H
#define FIRN_SENSORS_VISIBILITY_H

#include "sensors/readings.h"

/* From an environment as /proc gives it. `is_of_run`: it is that of a process of our own job. */
struct gpu_visibility visibility_read(const struct buffer *environment, enum gpu_vendor vendor,
                                      bool is_of_run, struct pool *strings);
/* `of_vendor` are the readings that the GPU is part of. */
bool visibility_includes(const struct gpu_visibility *visibility, const struct seen_gpu *gpu,
                         const struct readings *of_vendor);

#endif
