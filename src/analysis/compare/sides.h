/* The two runs of a comparison. */
#ifndef FIRN_ANALYSIS_COMPARE_SIDES_H
#define FIRN_ANALYSIS_COMPARE_SIDES_H

#include "analysis/analysis.h"
#include "analysis/simulation/simulation.h"

enum {
    BASE,
    NEW,
    SIDES,
};

/* A run is either measured or simulated; the other pointer is NULL. */
struct side {
    const struct analysis *measured;
    const struct sim_analysis *simulated;
};

/* As a share of the base's value. */
static inline double change_of(const double values[SIDES])
{
    return values[NEW] == values[BASE] ? 0 : values[NEW] / values[BASE] - 1;
}

#endif
