#include "analysis/roofline/wording.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"

const char *describe_loop(const struct loop_row *loop, struct pool *strings)
{
    const struct work *work = &loop->work;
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
    return pool_take(strings, &text);
}

/* Gathers and branches hide a loop's footprint, and so which memory serves it. */
static bool level_is_assumed(const struct roofline_point *point)
{
    return point->counted.method && !point->dram_basis &&
           text_equal(point->placement.regime, REGIME_MEMORY) &&
           !(point->loop && point->loop->footprint_bytes);
}

const char *describe_placement(const struct roofline_point *point, int64_t hosts,
                               struct pool *strings)
{
    const struct placement *placement = &point->placement;
    const char *mark = point->achieved.quality == QUALITY_ESTIMATED ? "~" : "";
    struct buffer text = {0};
    if (placement->regime)
        buffer_printf(&text, "%s, ", placement->regime);
    const struct interval *range = &point->counted.achieved;
    if (!quantity_known(point->achieved) && point->counted.method) {
        buffer_printf(&text, "between %s and %s: %s", show_flop_rate(range->low).text,
                      show_flop_rate(range->high).text, point->achieved.reason);
        return pool_take(strings, &text);
    }
    if (!quantity_known(point->achieved)) {
        buffer_printf(&text, "no FLOP/s: %s", point->achieved.reason);
        return pool_take(strings, &text);
    }
    buffer_printf(&text, "%s%s", mark, show_flop_rate(point->achieved.value).text);
    if (hosts > 1)
        buffer_add_text(&text, " a node");
    if (point->counted.method)
        buffer_printf(&text, " (%+.0f%% to %+.0f%%)",
                      100 * (range->low / point->achieved.value - 1),
                      100 * (range->high / point->achieved.value - 1));
    if (quantity_known(point->intensity))
        buffer_printf(&text, " at %.3g FLOP/byte", point->intensity.value);
    double own_roof = placement->roofs[point->own_level].value * point->intensity.value;
    bool at_peak = placement->attainable.value >= placement->roofs[placement->peak].value;
    if (!quantity_known(placement->attainable))
        buffer_printf(&text, "; no roof: %s", placement->attainable.reason);
    else if (placement->level != point->own_level && !at_peak && own_roof > 0)
        buffer_printf(&text, ", %.0f%% of the %s roof (faster caches serve a part)",
                      100 * point->achieved.value / own_roof, ceiling_labels[point->own_level]);
    else
        buffer_printf(&text, ", %.0f%% of the %s roof",
                      100 * point->achieved.value / placement->attainable.value,
                      at_peak ? "compute" : ceiling_labels[placement->level]);
    if (level_is_assumed(point))
        buffer_add_text(
            &text,
            "; its footprint is unknown, and if a cache holds its data, memory is not its limit");
    return pool_take(strings, &text);
}

const char *advise_on_point(const struct roofline_point *point)
{
    const struct work *work = point->loop ? &point->loop->work : &(struct work){0};
    const char *regime = point->placement.regime;
    if (level_is_assumed(point))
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
