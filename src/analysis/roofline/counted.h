/* FLOPs and bytes from the episodes of the counted copy. Windows give a rate, which reads low where
 * the copy is slower than the original. Whole calls of an anchor give work, whatever the speed. */
#ifndef FIRN_ANALYSIS_ROOFLINE_COUNTED_H
#define FIRN_ANALYSIS_ROOFLINE_COUNTED_H

#include "analysis/profile/hotspots.h"

#define METHOD_ANCHORED "anchored"
#define METHOD_WINDOWS "windows"

/* How the counted copy found a hotspot's FLOPs. */
struct copy_estimate {
    const char *method; /* NULL if it did not */
    size_t episodes;
    struct interval flops, achieved; /* where the truth lies */
    double masked_share;
};

/* What one way of counting has found for a hotspot. */
struct counted {
    struct quantity flops, intensity;
    double single_share, half_share; /* the first includes the second */
    bool dram_basis;
    bool is_countable; /* it has no FLOPs, and the counted copy could find them */
    struct copy_estimate by_copy;
};

/* NULL for a run without episodes. `counts_faults` tells whether a function's sampled time takes in
 * its page faults, as a window's does. */
struct copy_counts *copy_counts_new(const struct profile *profile, bool counts_faults);
void copy_counts_free(struct copy_counts *copy); /* accepts NULL */
struct counted count_by_copy(const struct copy_counts *copy, const struct hotspot *hotspot,
                             struct pool *strings);
/* Of all sampled code, hot or not. */
struct quantity copy_total_flops(const struct copy_counts *copy, const struct hotspots *hotspots);

#endif
