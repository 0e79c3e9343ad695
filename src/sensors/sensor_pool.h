/* All the sensors of this node, each in its own thread, so that one that is slow or hangs delays no
 * other. Such a thread cannot be stopped, so the pool lasts until its process ends by _exit. */
#ifndef FIRN_SENSORS_SENSOR_POOL_H
#define FIRN_SENSORS_SENSOR_POOL_H

#include "sensors/sensor.h"

enum {
    SENSOR_COUNT = 8,
    JOBS_SENSOR = SENSOR_COUNT - 1, /* the one that lists processes */
};

struct sensor_view {
    const char *name;
    bool is_present;     /* the node has such hardware, as far as is known yet */
    const char *problem; /* why it gives nothing, or NULL */
    bool is_starting;    /* it has neither answered yet, nor found that it has nothing to read */
    bool is_first;       /* `latest` is its first answer, and new */
    bool is_overdue;     /* a reading was asked for some seconds ago, and has not come */
    struct readings latest;
};

struct sensor_pool *sensor_pool_open(const struct sensor_options *options);
/* Asks every sensor that is free, and waits a little for those that were quick the last time. What
 * comes later goes with a later round, under its own time. Returns SENSOR_COUNT views, which hold
 * until the next call. */
const struct sensor_view *sensor_pool_read(struct sensor_pool *pool, int64_t wall_ns,
                                           int64_t patience_ns);

#endif
