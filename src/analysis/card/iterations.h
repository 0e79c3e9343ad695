/* A job's iterations: the stretches of work between those in which a metric stays low. */
#ifndef FIRN_ANALYSIS_CARD_ITERATIONS_H
#define FIRN_ANALYSIS_CARD_ITERATIONS_H

#include "telemetry/scope.h"

struct iteration_options {
    const char *metric; /* NULL for the GPUs' utilization */
    double low, high, idle_seconds, least_seconds;
};

/* The last sample ends an iteration, so n samples stand for n - 1 steps in all of these. */
struct iteration {
    struct span span;
    double integral;
    int64_t dips;
    double seconds_below_20, seconds_below_50, seconds_above_80;
};

struct iterations {
    struct iteration_options options;
    double step;
    bool has_data;
    ARRAY(struct iteration) all;
};

void iterations_find(struct iterations *iterations, struct scope *scope,
                     struct iteration_options options);

#endif
