/* Speed-up and parallel efficiency between two runs with different numbers of ranks or threads. */
#ifndef FIRN_ANALYSIS_COMPARE_SCALING_H
#define FIRN_ANALYSIS_COMPARE_SCALING_H

#include "analysis/compare/sides.h"

struct scaling {
    double ranks[SIDES];
    double threads[SIDES]; /* that work side by side in one rank */
    double speedup;        /* the base's time over the new run's */
    double efficiency;     /* the speed-up over the growth in ranks times threads */
    const char *text;      /* NULL if neither number differs */
};

struct scaling scaling_of(const struct side sides[SIDES], const double seconds[SIDES],
                          struct pool *strings);

#endif
