/* Each event's totals over ranks, and its values over time on one grid for all ranks. */
#ifndef FIRN_ANALYSIS_PARALLEL_COUNTERS_H
#define FIRN_ANALYSIS_PARALLEL_COUNTERS_H

#include "analysis/profile/accounting.h"
#include "analysis/profile/timeline.h"

/* An event over all ranks. For a gauge, each rank's total is its peak. */
struct counter_summary {
    const char *name;
    bool is_gauge, requested;
    int64_t points;
    struct quantity total, rate;
    double least, mean, most;
    int64_t least_rank, most_rank;
    /* Its rate, or level, for each rank and bin of the timeline; NaN where nothing was read. */
    float *track;
};

struct counter_ratio {
    const char *name;
    struct quantity value;
};

/* Those that the user named come first. */
typedef ARRAY(struct counter_summary) counter_list;
typedef ARRAY(struct counter_ratio) ratio_list;

counter_list counters_summarise(const struct profile *profile, const struct accounting *accounting,
                                struct timeline timeline, struct pool *strings);
void counter_list_free(counter_list *counters);
/* Ignores case. NULL if there is none. */
struct counter_summary *counter_named(const counter_list *counters, const char *name);
/* Such as instructions per cycle, where both were counted. */
ratio_list counter_ratios(const counter_list *counters);

#endif
