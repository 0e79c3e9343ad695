/* The roofline model: an envelope from ceilings, and the regime of a point under it. */
#ifndef FIRN_ANALYSIS_ROOFLINE_ROOFLINE_H
#define FIRN_ANALYSIS_ROOFLINE_ROOFLINE_H

#include "run/manifest.h"

#define REGIME_IMBALANCE "imbalance"
#define REGIME_LATENCY "latency-bound"
#define REGIME_MEMORY "memory-bound"
#define REGIME_COMPUTE "compute-bound"

struct point {
    struct quantity achieved, intensity, imbalance;
    double cores;
    bool single_precision, half_precision;
    bool knows_levels;
    /* Of the bytes in its intensity, the share that comes from each level or from further away. */
    double level_shares[CEILING_COUNT];
    /* The same in bytes a second, where those are known without its FLOPs; else 0. */
    double level_rates[CEILING_COUNT];
};

struct placement {
    double cores;
    /* For so many cores. One that it exceeds a little is raised to it. */
    struct quantity roofs[CEILING_COUNT];
    enum ceiling_kind peak, level;   /* the two that make its envelope */
    struct quantity level_intensity; /* FLOPs for each byte from that level */
    struct quantity level_rate;      /* the bytes a second that come from it */
    struct quantity attainable;
    const char *regime; /* NULL when none can be stated */
    const char *reason; /* why not */
};

struct placement roofline_place(const struct point *point, const struct ceilings *ceilings,
                                const struct thresholds *thresholds);

#endif
