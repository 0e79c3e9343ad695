#include "analysis/roofline/roofline.h"

#include <math.h>

/* The roofs count a triad's three arrays, but not that one of them is written back. So other mixes
 * of reads and writes may get this much more. */
#define MOST_OVER_ROOF (4.0 / 3)
#define FROM_ADDRESSES "it follows from the addresses that samples have met"
#define UNKNOWN_LEVELS "it is not known which memory serves it"

static void raise_roof(struct quantity *roof, double value)
{
    if (!(value > roof->value))
        return;
    roof->value = value;
    *roof = quantity_doubt(*roof, "it is raised to what this hotspot achieves");
}

/* The level whose roof it uses most of. If it outruns one by far, a nearer cache serves it. */
static enum ceiling_kind tightest_level(const struct placement *placement, const double *loads,
                                        double bytes_per_load)
{
    enum ceiling_kind tightest = CEILING_COUNT;
    double most = 0;
    for (enum ceiling_kind level = CEILING_DRAM; level < CEILING_COUNT; level++) {
        double use = loads[level] / placement->roofs[level].value;
        if (use > most && !(use * bytes_per_load > MOST_OVER_ROOF)) {
            most = use;
            tightest = level;
        }
    }
    return tightest;
}

static struct quantity intensity_at(const struct point *point, double share)
{
    return quantity_doubt(quantity_from("level_intensity", point->intensity.value / share,
                                        UNIT_FLOPS_PER_BYTE, point->intensity),
                          share == 1 ? NULL : FROM_ADDRESSES);
}

/* Without its FLOPs, a loop that streams near a roof is still known to be bound by it. */
static void place_by_traffic(struct placement *placement, const struct point *point,
                             const struct thresholds *thresholds)
{
    enum ceiling_kind level = tightest_level(placement, point->level_rates, 1);
    if (level == CEILING_COUNT || level == CEILING_L1)
        return;
    placement->level = level;
    placement->level_intensity = intensity_at(point, point->level_shares[level]);
    placement->level_rate = quantity_doubt(
        quantity_measured("level_rate", point->level_rates[level], UNIT_BYTE_RATE), FROM_ADDRESSES);
    raise_roof(&placement->roofs[level], placement->level_rate.value);
    if (placement->level_rate.value >= thresholds->latency * placement->roofs[level].value)
        placement->regime = REGIME_MEMORY;
}

static void choose_level(struct placement *placement, const struct point *point)
{
    static const double only_core[CEILING_COUNT] = {[CEILING_L1] = 1};
    const double *shares = point->knows_levels ? point->level_shares : only_core;
    enum ceiling_kind level =
        tightest_level(placement, shares, point->achieved.value / point->intensity.value);
    if (level == CEILING_COUNT) /* it has no roof, or outruns them all */
        for (level = CEILING_L1; level > CEILING_DRAM && shares[level] <= 0;)
            level--;
    placement->level = level;
    placement->level_intensity = intensity_at(point, shares[level]);
    placement->level_rate =
        quantity_ratio("level_rate", UNIT_BYTE_RATE, point->achieved, placement->level_intensity);
}

static struct quantity envelope(struct placement *placement, const struct point *point)
{
    struct quantity *peak = &placement->roofs[placement->peak],
                    *bandwidth = &placement->roofs[placement->level];
    if (point->half_precision)
        return quantity_unavailable("attainable", UNIT_FLOP_RATE,
                                    "no peak is measured for half precision");
    if (point->achieved.value > MOST_OVER_ROOF * peak->value ||
        placement->level_rate.value > MOST_OVER_ROOF * bandwidth->value)
        return quantity_unavailable(
            "attainable", UNIT_FLOP_RATE,
            "it outruns the roofs that were measured here; 'firn calibrate --force' measures anew");
    raise_roof(peak, point->achieved.value);
    raise_roof(bandwidth, placement->level_rate.value);
    double value = fmin(peak->value, bandwidth->value * placement->level_intensity.value);
    return quantity_from("attainable", fmax(value, point->achieved.value), UNIT_FLOP_RATE,
                         *bandwidth, *peak, placement->level_intensity);
}

static void name_regime(struct placement *placement, const struct point *point,
                        const struct thresholds *thresholds)
{
    double achieved = point->achieved.value, peak = placement->roofs[placement->peak].value;
    if (!quantity_known(placement->attainable))
        placement->reason = placement->attainable.reason;
    else if (achieved < thresholds->latency * placement->attainable.value && !point->knows_levels)
        placement->reason = UNKNOWN_LEVELS;
    else if (achieved < thresholds->latency * placement->attainable.value)
        placement->regime = REGIME_LATENCY;
    else
        placement->regime = placement->attainable.value < peak ? REGIME_MEMORY : REGIME_COMPUTE;
}

struct placement roofline_place(const struct point *point, const struct ceilings *ceilings,
                                const struct thresholds *thresholds)
{
    struct placement placement = {point->cores, .peak = point->single_precision ? CEILING_SINGLE
                                                                                : CEILING_DOUBLE};
    for (enum ceiling_kind kind = 0; kind < CEILING_COUNT; kind++)
        placement.roofs[kind] = ceiling_for(ceilings, kind, point->cores);
    choose_level(&placement, point);
    if (!quantity_known(point->achieved))
        place_by_traffic(&placement, point, thresholds);
    placement.attainable = envelope(&placement, point);
    if (quantity_known(point->achieved))
        name_regime(&placement, point, thresholds);
    if (point->imbalance.value >= thresholds->imbalance)
        placement.regime = REGIME_IMBALANCE;
    placement.reason = placement.regime   ? NULL
                       : placement.reason ? placement.reason
                                          : point->achieved.reason;
    return placement;
}
