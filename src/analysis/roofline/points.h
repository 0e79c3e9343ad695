/* Each hotspot's FLOPs and bytes, from hardware events, the counted copy or its loops, and its
 * place on the roofline. */
#ifndef FIRN_ANALYSIS_ROOFLINE_POINTS_H
#define FIRN_ANALYSIS_ROOFLINE_POINTS_H

#include "analysis/loops/loops.h"
#include "analysis/roofline/counted.h"
#include "analysis/roofline/roofline.h"

struct roofline_point {
    double cores; /* kept busy at once on one node; its FLOP rate is that of so many cores */
    struct quantity flops, achieved, intensity;
    struct copy_estimate counted;
    bool dram_basis; /* its intensity is per DRAM byte, not per byte loaded or stored */
    bool knows_levels;
    bool is_countable; /* it has no FLOPs, and --count-flops could find them */
    struct placement placement;
    const struct loop_row *loop; /* the hottest, or NULL */
    double loop_share;
    const char *placement_text;
    const struct hot_loop *study; /* of that loop, or NULL */
    const char *loop_text;        /* may be NULL */
};

struct roofline_points {
    struct roofline_point *of_hotspot; /* by the hotspot's index; the caller frees it */
    struct quantity total_flops, total_dram_bytes;
};

struct roofline_points roofline_points_of(const struct profile *profile,
                                          const struct accounting *accounting,
                                          const struct hotspots *hotspots, const loop_list *loops,
                                          struct pool *strings);

#endif
