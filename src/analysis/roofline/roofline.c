#include "analysis/roofline/roofline.h"

#include <math.h>

/* A roof and a point are both a few percent uncertain; this much above a roof is still on it. */
#define ON_THE_ROOF 1.05

/* Cores add up until they meet the limit of what they share. */
static struct quantity roof_for(const struct ceilings *ceilings, enum ceiling_kind kind,
                                double cores)
{
    struct quantity one = ceiling_quantity(ceilings->core, kind),
                    all = ceiling_quantity(ceilings->allocation, kind);
    if (cores <= 1 || !quantity_known(one))
        return cores <= 1 ? one : all;
    return quantity_from(one.name, fmin(one.value * cores, all.value), one.unit, one, all);
}

static struct quantity envelope(const struct placement *placement, enum ceiling_kind level,
                                struct quantity intensity)
{
    struct quantity peak = placement->roofs[placement->peak], bandwidth = placement->roofs[level];
    return quantity_from("attainable", fmin(peak.value, bandwidth.value * intensity.value),
                         UNIT_FLOP_RATE, bandwidth, peak, intensity);
}

/* Caches serve a part of what the core loads, so a point may lie above its own level's roof. */
static enum ceiling_kind level_above(const struct placement *placement, const struct point *point)
{
    enum ceiling_kind level = point->level;
    for (enum ceiling_kind next = level + 1; !point->level_is_certain && next < CEILING_COUNT;
         next++) {
        bool exceeded = !(point->achieved.value <=
                          ON_THE_ROOF * placement->roofs[level].value * point->intensity.value);
        if (quantity_known(point->achieved) && exceeded && quantity_known(placement->roofs[next]))
            level = next;
    }
    return level;
}

struct placement roofline_place(const struct point *point, const struct ceilings *ceilings,
                                const struct thresholds *thresholds)
{
    struct placement placement = {.peak =
                                      point->single_precision ? CEILING_SINGLE : CEILING_DOUBLE};
    for (enum ceiling_kind kind = 0; kind < CEILING_COUNT; kind++)
        placement.roofs[kind] = roof_for(ceilings, kind, point->cores);
    placement.level = level_above(&placement, point);
    placement.attainable = envelope(&placement, placement.level, point->intensity);

    /* Latency is judged against its own level: a loop that beats that roof is not short of the
     * next. */
    struct quantity own = envelope(&placement, point->level, point->intensity);
    double limit = quantity_known(own) ? own.value : placement.attainable.value;
    if (point->imbalance.value >= thresholds->imbalance)
        placement.regime = REGIME_IMBALANCE;
    else if (!quantity_known(point->achieved))
        placement.reason = point->achieved.reason;
    else if (!quantity_known(placement.attainable))
        placement.reason = placement.attainable.reason;
    else if (point->achieved.value < thresholds->latency * limit)
        placement.regime = REGIME_LATENCY;
    else
        placement.regime = placement.attainable.value < placement.roofs[placement.peak].value
                               ? REGIME_MEMORY
                               : REGIME_COMPUTE;
    return placement;
}
