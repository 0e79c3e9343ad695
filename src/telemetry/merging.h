/* Merges the series that a device has for one metric into one sequence of samples. */
#ifndef FIRN_TELEMETRY_MERGING_H
#define FIRN_TELEMETRY_MERGING_H

#include "telemetry/catalog.h"

/* What tells a series from others of its device. The texts are pooled, and may be NULL. */
struct origin {
    const char *instance, *job, *replica; /* together these identify the scrape */
    const char *slice;                    /* the MIG instance */
    double slice_size;
};

struct origin origin_of(const struct series *series);

/* Some samples of one series. A value that cannot be true is NaN. */
struct run_of_samples {
    const double *times, *values;
    size_t count;
    const struct origin *origin;
};

/* Set the facts, and zero the rest. */
struct merger {
    const struct metric_facts *facts;
    double step; /* the usual time between scrapes; 0 until known */
    double last_time, peak;
    struct origin leader;
};

/* Learns the step from one series. Alternating labels make it seem longer, so the shortest
 * counts. */
void merger_measure(struct merger *merger, const double *times, size_t count);
/* Uses the runs up, and writes at most one sample for each time. Returns how many it wrote, and
 * adds to `dropped` the times with a bad value. Later calls go on from where it ended. */
size_t merger_merge(struct merger *merger, struct run_of_samples *runs, size_t count, double *times,
                    double *values, int64_t *dropped);

#endif
