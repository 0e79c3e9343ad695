/* The readings of the nodes' sensors. */
#ifndef FIRN_RUN_TABLES_SENSORS_H
#define FIRN_RUN_TABLES_SENSORS_H

#include <stdint.h>

struct sensor_row {
    int64_t id;
    const char *host, *metric, *labels;
};

struct sensor_point_row {
    int64_t sensor, unix_ns;
    double value;
};

struct sensor_note_row {
    const char *host, *note;
};

#endif
