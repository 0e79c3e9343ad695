/* The step between the sources and the job card. It turns a metric's series into channels, one for
 * each physical device or part of one, whatever labels repeat, split or rename its series, and
 * hands on only readings that can be true. */
#ifndef FIRN_TELEMETRY_READINGS_H
#define FIRN_TELEMETRY_READINGS_H

#include "telemetry/catalog.h"
#include "telemetry/scope.h"

/* One metric of one device. */
struct channel {
    size_t number;               /* those of one fetch count from 0 */
    const struct series *series; /* any one of its series, for the labels */
    struct node *node;
    struct gpu *gpu; /* NULL if it is of no one GPU */
    double step;     /* the usual time between samples; 0 if unknown */
    double gap;      /* the longest silence that is no gap */
    bool has_several_series;

    /* The members below are complete only when the sink's `finish` is called. */
    struct span heard; /* from its first sample to its last, good or bad */
    span_list covered; /* by good samples */
    int64_t dropped;
    struct counter_total total;
};

/* For a counter, values[i] is the growth from starts[i] to times[i], or NaN if that is unknown. */
struct readings {
    const double *times, *values;
    const double *starts; /* NULL unless it is a counter */
    size_t count;
};

struct reading_sink {
    /* Each channel's readings come in order of time. */
    void (*take)(const struct channel *channel, const struct readings *readings, void *context);
    /* At the end, for each channel, even one without a good reading. It may take over the lists. */
    void (*finish)(struct channel *channel, void *context);
    void *context;
};

/* Holds a few million samples at most at a time, however long the job is. */
void readings_fetch(struct scope *scope, const char *metric, struct reading_sink sink);
/* Whether the channel's device was outside the job at some time in `step`. Growth in such a step is
 * not the job's. */
bool channel_was_away(const struct channel *channel, struct span step);
void channel_free(struct channel *channel);

#endif
