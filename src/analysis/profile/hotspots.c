/* The functions at or above the statistical floor and their shares. */
#include <inttypes.h>

#include "analysis/steps.h"
#include "base/clock.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"

double *seconds_by_function(const struct pivot *pivot)
{
    double *seconds = memory_new(pivot->functions.count, sizeof *seconds);
    array_each (sample, &pivot->samples)
        seconds[function_at(pivot, sample->location)] += seconds_of(sample->weight);
    return seconds;
}

static const char *remedy_for(const struct function_row *function, const struct module_row *module)
{
    if (text_equal(function->resolution, RESOLUTION_LINE))
        return NULL;
    if (module->problem)
        return module->problem;
    if (text_equal(module->kind, KIND_GENERATED))
        return text_equal(function->resolution, RESOLUTION_UNRESOLVED)
                   ? "have the runtime write a perf map, as with node --perf-basic-prof or java "
                     "-XX:+DumpPerfMapAtExit"
                   : "a perf map holds no lines";
    if (!text_equal(module->kind, KIND_FILE))
        return "time in the kernel, the vdso or unknown code stays unnamed; its callers tell the "
               "cause";
    if (text_equal(function->resolution, RESOLUTION_FUNCTION))
        return "build with -g to see source lines";
    return "the module is stripped; install its debuginfo package, then 'firn report --resolve'";
}

/* The time without samples may all have been spent here, or none of it. */
static struct interval interval_of(const struct analysis *analysis, double share)
{
    struct interval interval = share_interval(share, analysis->totals.effective_samples);
    double lost = unsampled_share(analysis);
    return (struct interval){interval.low * (1 - lost), interval.high * (1 - lost) + lost};
}

static void add_hotspot(struct analysis *analysis, const struct function_row *function,
                        double samples, double seconds)
{
    const struct module_row *module = &analysis->run->pivot.modules.items[function->module];
    struct hotspot *hotspot = array_push(&analysis->hotspots);
    hotspot->function = function;
    hotspot->label = pool_add(&analysis->strings, function->name);
    hotspot->id = pool_printf(&analysis->strings, "%" PRId64 "-%" PRIx64, module->id,
                              (uint64_t)function->address);
    hotspot->module = module_label(module);
    hotspot->remedy = remedy_for(function, module);
    hotspot->samples = samples;
    hotspot->seconds = sampled_seconds(analysis, "seconds", seconds);
    hotspot->share = sampled_share(analysis, hotspot->seconds);
    hotspot->share_interval = interval_of(analysis, quantity_or_zero(hotspot->share));
}

static int by_falling_share(const void *a_pointer, const void *b_pointer)
{
    const struct hotspot *a = a_pointer, *b = b_pointer;
    int order = COMPARE(b->seconds.value, a->seconds.value);
    return order ? order : COMPARE(a->function->id, b->function->id);
}

static void select_hotspots(struct analysis *analysis)
{
    const struct pivot *pivot = &analysis->run->pivot;
    double *seconds = seconds_by_function(pivot), other_seconds = 0;
    double *samples = memory_new(pivot->functions.count, sizeof *samples);
    array_each (sample, &pivot->samples)
        samples[function_at(pivot, sample->location)] += (double)sample->count;
    array_each (function, &pivot->functions) {
        if (samples[function->id] <= 0)
            continue;
        if (samples[function->id] >= analysis->run->manifest.thresholds.floor_samples) {
            add_hotspot(analysis, function, samples[function->id], seconds[function->id]);
        } else {
            analysis->others.functions++;
            analysis->others.samples += samples[function->id];
            other_seconds += seconds[function->id];
        }
    }
    analysis->others.seconds = sampled_seconds(analysis, "seconds", other_seconds);
    analysis->others.share = sampled_share(analysis, analysis->others.seconds);
    free(samples);
    free(seconds);

    array_sort(&analysis->hotspots, by_falling_share);
    analysis->hotspot_of_function = memory_new(pivot->functions.count, sizeof(struct hotspot *));
    array_each (hotspot, &analysis->hotspots)
        analysis->hotspot_of_function[hotspot->function->id] = hotspot;
}

static const char *by_place(struct pool *strings, const struct hotspot *hotspot)
{
    const struct function_row *function = hotspot->function;
    const char *place = function->file ? path_base(function->file) : hotspot->module;
    return function->line > 0
               ? pool_printf(strings, "%s (%s:%" PRId64 ")", function->name, place, function->line)
               : pool_printf(strings, "%s (%s)", function->name, place);
}

/* For overloads without lines, and for the clones that a compiler makes of one function. */
static const char *by_signature(struct pool *strings, const struct hotspot *hotspot)
{
    const char *signature = hotspot->function->signature;
    return signature && !text_equal(signature, hotspot->function->name)
               ? pool_add(strings, signature)
               : hotspot->label;
}

static void tell_namesakes_apart(struct analysis *analysis,
                                 const char *(*relabel)(struct pool *, const struct hotspot *))
{
    struct label_use {
        const char *key; /* pooled */
        int count;
    };
    struct map uses = MAP_OF(struct label_use);
    array_each (hotspot, &analysis->hotspots)
        ((struct label_use *)map_add(&uses, &hotspot->label, NULL))->count++;
    array_each (hotspot, &analysis->hotspots)
        if (((struct label_use *)map_add(&uses, &hotspot->label, NULL))->count > 1)
            hotspot->label = relabel(&analysis->strings, hotspot);
    map_free(&uses);
}

void analyse_hotspots(struct analysis *analysis)
{
    select_hotspots(analysis);
    tell_namesakes_apart(analysis, by_place);
    tell_namesakes_apart(analysis, by_signature);
}
