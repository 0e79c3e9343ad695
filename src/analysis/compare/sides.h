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

static inline const char *side_name(int side)
{
    return side == BASE ? "base" : "new";
}

struct path command_of(const struct run *run);
bool has_ended_well(const struct side *side, const struct run *run);
/* System time by the kernel's accounting, which needs no samples. For a part of a run it is derived
 * from the samples, so it is NaN if they fold the kernel's time into user code. */
double kernel_seconds(const struct analysis *analysis);
/* The wall time that other jobs have cost it, and whether that matters. Both accept NULL. */
double preempted_seconds(const struct analysis *analysis);
bool was_preempted(const struct analysis *analysis);
/* Imports may have different numbers of steps, so all their times are then divided by that. */
bool goes_by_steps(const struct side sides[SIDES]);
double divisor_of(const struct side sides[SIDES], int side);

/* As a share of the base's value. */
static inline double change_of(const double values[SIDES])
{
    return values[NEW] == values[BASE] ? 0 : values[NEW] / values[BASE] - 1;
}

#endif
