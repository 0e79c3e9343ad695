#include "analysis/roofline/events.h"

#include <math.h>

#include "base/text.h"
#include "base/units.h"

static double share_of_event(const struct pivot *pivot, const struct work_event_row *event,
                             int64_t function, double *samples)
{
    double own = 0, all = 0;
    array_each (sample, &pivot->work_samples) {
        if (sample->event != event->id)
            continue;
        all += (double)sample->count;
        own += function_at(pivot, sample->location) == function ? (double)sample->count : 0;
    }
    *samples += own;
    return all > 0 ? own / all : 0;
}

struct quantity event_count(const struct run *run, const char *kinds, int64_t function,
                            struct pool *strings)
{
    bool bytes = text_equal(kinds, WORK_DRAM), counted = false;
    const char *name = bytes ? "dram_bytes" : "flops", *doubt = NULL;
    enum unit unit = bytes ? UNIT_BYTES : UNIT_FLOPS;
    double sum = 0, samples = 0, total = 0;
    array_each (event, &run->pivot.work_events) {
        if (!text_matches_any(event->work, kinds))
            continue;
        counted = true;
        double coverage = fmin(1, (double)event->running_ns / (double)event->task_ns);
        if (event->running_ns <= 0 || event->task_ns <= 0)
            return quantity_unavailable(
                name, unit, pool_printf(strings, "%s never got a counter", event->name));
        double share =
            function == NO_ROW ? 1 : share_of_event(&run->pivot, event, function, &samples);
        double part = share * (double)event->count / coverage * (double)event->weight;
        sum += part;
        total += (double)event->count;
        if (coverage < run->manifest.thresholds.coverage)
            doubt = pool_printf(strings, "%s had a counter for only %s of the time", event->name,
                                show_share(coverage).text);
        else if (!doubt && part != 0)
            doubt = event->caveat;
    }
    if (!counted)
        return quantity_unavailable(name, unit, "no hardware counter counted them");
    /* Virtual machines and emulators accept events that they never count. */
    if (total == 0)
        return quantity_unavailable(name, unit,
                                    "the kernel accepted their events, but those counted nothing");
    if (function != NO_ROW && (samples == 0 || sum <= 0))
        return quantity_unavailable(name, unit,
                                    bytes ? "too few DRAM events fell into it"
                                          : "too few floating-point events fell into it");
    if (function != NO_ROW && samples < run->manifest.thresholds.floor_samples)
        doubt = pool_printf(strings, "it rests on %.0f samples of hardware events", samples);
    return quantity_doubt(
        quantity_from(name, sum, unit, quantity_measured("hardware_events", sum, unit)), doubt);
}
