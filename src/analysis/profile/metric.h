/* The samples and stacks of one metric. */
#ifndef FIRN_ANALYSIS_PROFILE_METRIC_H
#define FIRN_ANALYSIS_PROFILE_METRIC_H

#include "base/clock.h"
#include "base/text.h"
#include "run/pivot.h"

struct chosen_metric {
    int64_t row;     /* NO_ROW matches no sample */
    double per_unit; /* stored weights in one base unit */
};

/* NULL names the CPU time. */
static inline struct chosen_metric find_metric(const struct pivot *pivot, const char *name)
{
    array_each (metric, &pivot->metrics)
        if (text_equal(metric->name, name ? name : METRIC_CPU_TIME))
            return (struct chosen_metric){metric->id,
                                          text_equal(metric->unit, "ns") ? NS_PER_S : 1};
    return (struct chosen_metric){NO_ROW, 1};
}

/* Visits the rows of the samples or of the stacks that are of the metric. */
#define each_sample(item, table, chosen) \
    array_each (item, table)             \
        if ((item)->metric == (chosen).row)

static inline double metric_weight(struct chosen_metric metric, const struct sample_row *sample)
{
    return (double)sample->weight / metric.per_unit;
}

#endif
