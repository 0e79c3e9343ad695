/* How firn and firn-sensors talk, by packets on that helper's standard input: the orders, a report
 * once the first readings are taken, any packet to end, and a last report. */
#ifndef FIRN_WIRE_SENSOR_LINK_H
#define FIRN_WIRE_SENSOR_LINK_H

#include <stdbool.h>
#include <stdint.h>

#include "base/file.h"

struct sensor_orders {
    struct path run, journal;
    char host[256], jobid[256], user[256], partition[256], nodes[32];
    int64_t interval_ns; /* 0: at the pace of the run's buckets */
    bool flushes_rarely;

    struct path push_url, ca_file; /* "" for none */
    int64_t push_buffer_bytes;
};

struct sensor_report {
    bool is_last;
    struct error recording, pushing; /* what went wrong with each, or "" */
};

#endif
