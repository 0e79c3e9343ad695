/* What the parts of a summary are worth, where it must fit a screen. Parts that are not named here
 * always stay: the outcome, the split of the time, alarms, gaps and degradations. The nth row of a
 * table, or the nth finding, has an nth of the worth, and stays if that reaches WORTH_KEEPING. */
#ifndef FIRN_VIEW_WORTH_H
#define FIRN_VIEW_WORTH_H

enum {
    WORTH_FINDINGS = 300,
    WORTH_MAIN_TABLE = 250, /* hotspots, Python's lines or kernels */
    WORTH_PHASES = 180,
    WORTH_GPU_GAUGES = 160,
    WORTH_MPI_CALLS = 95,
    WORTH_WAITS = 90,
    WORTH_GPU_RANKS = 90,
    WORTH_MEMORY = 80,
    WORTH_GPU_COLLECTIVES = 80,
    WORTH_SECOND_TABLE = 70, /* hotspots, after Python's lines or kernels */
    WORTH_FILES = 55,
    WORTH_REGIONS = 55,
    WORTH_TIMINGS = 40,
    WORTH_BACKGROUND = 25,
};

#endif
