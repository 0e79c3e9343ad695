#include "analysis/roofline/wording.h"

#include <inttypes.h>

#include "base/memory.h"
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
                      work_flops(work), work->bytes);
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

static void add_traffic(struct buffer *text, const struct placement *placement)
{
    buffer_printf(text, "~%s from %s, %.0f%% of that roof; ",
                  show_byte_rate(placement->level_rate.value).text,
                  ceiling_labels[placement->level],
                  100 * placement->level_rate.value / placement->roofs[placement->level].value);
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
        if (quantity_known(placement->level_rate))
            add_traffic(&text, placement);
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
    bool at_peak = placement->attainable.value >= placement->roofs[placement->peak].value;
    if (!quantity_known(placement->attainable))
        buffer_printf(&text, "; no roof: %s", placement->attainable.reason);
    else if (!placement->regime)
        buffer_printf(&text, "; no regime: %s", placement->reason);
    else
        buffer_printf(&text, ", %.0f%% of the %s roof",
                      100 * point->achieved.value / placement->attainable.value,
                      at_peak ? "compute" : ceiling_labels[placement->level]);
    return pool_take(strings, &text);
}
