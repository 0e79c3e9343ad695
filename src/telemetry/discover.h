/* Finds a job's nodes, window and interval in a source. */
#ifndef FIRN_TELEMETRY_DISCOVER_H
#define FIRN_TELEMETRY_DISCOVER_H

#include "telemetry/scope.h"

struct job_hints {
    struct span window; /* that the user has fixed; else zeroed */
    struct span around; /* roughly when the job ran, on a server; else zeroed */
    double interval;    /* 0: find it */
    text_list nodes;    /* if the user has named them */
};

/* False if the job is not there, or the source has failed. */
bool discover_job(struct scope *scope, const struct job_hints *hints);

#endif
