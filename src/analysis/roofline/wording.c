/* The sentences about a hotspot's loop and its place on the roofline. */
#include <inttypes.h>

#include "analysis/steps.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"

static const char *describe_loop(struct analysis *analysis, const struct hotspot *hotspot)
{
    const struct work *work = &hotspot->loop->work;
    struct buffer text = {0};
    if (work->vector_arithmetic)
        buffer_printf(&text, "%" PRId64 "-bit vectors in %.0f%% of its arithmetic",
                      work->vector_bits,
                      100 * (double)work->vector_arithmetic / (double)work->arithmetic);
    else
        buffer_add_text(&text, work->arithmetic  ? "scalar arithmetic"
                               : work->uncounted ? "work that is not counted"
                                                 : "no floating-point work");
    if (work->arithmetic)
        buffer_printf(&text, ", %" PRId64 " FLOPs and %" PRId64 " bytes an iteration",
                      work->flops_double + work->flops_single, work->bytes);
    const struct {
        int64_t count;
        const char *name;
    } costly[] = {{work->gathers, "gather"},
                  {work->divides, "divide"},
                  {work->square_roots, "square root"},
                  {work->calls, "call"}};
    for (size_t i = 0; i < COUNT_OF(costly); i++)
        if (costly[i].count)
            buffer_printf(&text, ", %" PRId64 " %s%s", costly[i].count, costly[i].name,
                          costly[i].count == 1 ? "" : "s");
    return pool_take(&analysis->strings, &text);
}

/* Gathers and branches hide a loop's footprint, and so which memory serves it. */
static bool level_is_assumed(const struct hotspot *hotspot)
{
    return hotspot->counted.method && !hotspot->dram_basis &&
           text_equal(hotspot->placement.regime, REGIME_MEMORY) &&
           !(hotspot->loop && hotspot->loop->footprint_bytes);
}

static const char *describe_placement(struct analysis *analysis, const struct hotspot *hotspot)
{
    const struct placement *placement = &hotspot->placement;
    const char *mark = hotspot->achieved.quality == QUALITY_ESTIMATED ? "~" : "";
    struct buffer text = {0};
    if (placement->regime)
        buffer_printf(&text, "%s, ", placement->regime);
    const struct interval *range = &hotspot->counted.achieved;
    if (!quantity_known(hotspot->achieved) && hotspot->counted.method) {
        buffer_printf(&text, "between %s and %s: %s", show_flop_rate(range->low).text,
                      show_flop_rate(range->high).text, hotspot->achieved.reason);
        return pool_take(&analysis->strings, &text);
    }
    if (!quantity_known(hotspot->achieved)) {
        buffer_printf(&text, "no FLOP/s: %s", hotspot->achieved.reason);
        return pool_take(&analysis->strings, &text);
    }
    buffer_printf(&text, "%s%s", mark, show_flop_rate(hotspot->achieved.value).text);
    if (hotspot->hosts > 1)
        buffer_add_text(&text, " a node");
    if (hotspot->counted.method)
        buffer_printf(&text, " (%+.0f%% to %+.0f%%)",
                      100 * (range->low / hotspot->achieved.value - 1),
                      100 * (range->high / hotspot->achieved.value - 1));
    if (quantity_known(hotspot->intensity))
        buffer_printf(&text, " at %.3g FLOP/byte", hotspot->intensity.value);
    double own_roof = placement->roofs[hotspot->own_level].value * hotspot->intensity.value;
    bool at_peak = placement->attainable.value >= placement->roofs[placement->peak].value;
    if (!quantity_known(placement->attainable))
        buffer_printf(&text, "; no roof: %s", placement->attainable.reason);
    else if (placement->level != hotspot->own_level && !at_peak && own_roof > 0)
        buffer_printf(&text, ", %.0f%% of the %s roof (faster caches serve a part)",
                      100 * hotspot->achieved.value / own_roof, ceiling_labels[hotspot->own_level]);
    else
        buffer_printf(&text, ", %.0f%% of the %s roof",
                      100 * hotspot->achieved.value / placement->attainable.value,
                      at_peak ? "compute" : ceiling_labels[placement->level]);
    if (level_is_assumed(hotspot))
        buffer_add_text(
            &text,
            "; its footprint is unknown, and if a cache holds its data, memory is not its limit");
    return pool_take(&analysis->strings, &text);
}

static const char *advise(const struct hotspot *hotspot)
{
    const struct work *work = hotspot->loop ? &hotspot->loop->work : &(struct work){0};
    const char *regime = hotspot->placement.regime;
    if (level_is_assumed(hotspot))
        return "try a smaller input: if that runs at the same rate, vectorise it, and if not, move "
               "fewer bytes";
    if (text_equal(regime, REGIME_MEMORY))
        return "move fewer bytes: fuse it with its neighbours, block it for the cache, or use "
               "narrower types";
    if (text_equal(regime, REGIME_COMPUTE))
        return "only fewer operations or a lower precision will help";
    if (work->divides || work->square_roots)
        return "replace its divides and square roots, or hoist them";
    if (work->gathers)
        return "lay its data out so that it needs no gathers";
    if (work->arithmetic && 2 * work->vector_arithmetic < work->arithmetic)
        return work->calls ? "inline or hoist its calls, so that it can be vectorised"
                           : "vectorise it, as with -O3 -march=native and restrict";
    return regime ? "look for chains of dependent operations, and for strided or scattered accesses"
                  : NULL;
}

void analyse_wording(struct analysis *analysis)
{
    array_each (hotspot, &analysis->hotspots) {
        hotspot->loop_text = hotspot->loop ? describe_loop(analysis, hotspot) : NULL;
        hotspot->placement_text = describe_placement(analysis, hotspot);
        hotspot->advice = advise(hotspot);
    }
}
