/* The exporter: answers scrapes, pushes, or both, until it is told to end. */
#ifndef FIRN_MONITOR_MONITOR_H
#define FIRN_MONITOR_MONITOR_H

#include "monitor/push.h"

struct monitor_options {
    const char *listen;       /* NULL for no endpoint */
    struct push_options push; /* nothing is pushed without a URL */
    int64_t interval_ns;
    void (*say)(const char *format, ...) PRINTF_LIKE(1);
};

/* Returns after SIGINT or SIGTERM, or fails at the start. End the process by _exit then. */
int monitor_run(const struct monitor_options *options, struct error *err);

#endif
