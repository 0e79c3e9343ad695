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
    bool single_precision;
    enum ceiling_kind level; /* the memory that it is known or thought to work from */
    bool level_is_certain;   /* its bytes were counted at that level */
};

struct placement {
    struct quantity roofs[CEILING_COUNT]; /* for the cores that it used */
    enum ceiling_kind peak, level;        /* the two that make its envelope */
    struct quantity attainable;
    const char *regime; /* NULL when none can be stated */
    const char *reason; /* why not */
};

struct placement roofline_place(const struct point *point, const struct ceilings *ceilings,
                                const struct thresholds *thresholds);

#endif
