/* FLOPs and bytes from the episodes of the counted copy. Windows give a rate, which reads low where
 * the copy is slower than the original. Whole calls of an anchor give work, whatever the speed. */
#ifndef FIRN_ANALYSIS_ROOFLINE_COUNTED_H
#define FIRN_ANALYSIS_ROOFLINE_COUNTED_H

#include "analysis/analysis.h"

/* What one way of counting has found for a hotspot. */
struct counted {
    struct quantity flops, intensity;
    double single_share;
    bool dram_basis;
    struct copy_estimate by_copy;
};

/* NULL for a run without episodes. */
struct copy_counts *copy_counts_new(const struct analysis *analysis);
void copy_counts_free(struct copy_counts *copy); /* accepts NULL */
struct counted count_by_copy(struct analysis *analysis, const struct copy_counts *copy,
                             const struct hotspot *hotspot);

#endif
