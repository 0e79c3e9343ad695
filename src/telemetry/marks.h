/* Marks: the series that say that a job is on a node, by carrying its ID. */
#ifndef FIRN_TELEMETRY_MARKS_H
#define FIRN_TELEMETRY_MARKS_H

#include "telemetry/source.h"

/* A collector's own mark. It is there on each of the job's nodes, so no other is needed. */
struct own_mark {
    const char *metric;
    const char *heartbeats[3]; /* what that collector reports while the job is not there */
};

/* Both arrays end with an empty entry. */
extern const struct own_mark own_marks[];
extern const char *const job_labels[];
/* The labels in which a metric may carry an ID. */
const char *const *labels_of_mark(const char *metric);

/* The ID that a series carries, or NULL. */
const char *series_job(const struct series *series);
/* False for what a job reports about itself, which comes from only some nodes and times. */
bool metric_may_mark(const char *metric);
/* The lower the rank, the more of a job's GPUs are likely to have the metric. */
int rank_of_mark(const char *metric);
/* Of the metrics that carry IDs, keeps the collectors' own marks and the best `fields` others. */
void marks_choose(text_list *metrics, size_t fields);

#endif
