/* The diagnosis of code that was built for debugging. */
#include "analysis/findings/build_flags.h"
#include "analysis/findings/diagnoses.h"
#include "base/memory.h"
#include "base/units.h"

enum build {
    BUILD_FAST,
    BUILD_UNOPTIMISED,
    BUILD_FOR_DEBUGGER, /* -Og */
    BUILD_CHECKED,
    BUILD_COUNT,
};

static const struct {
    const char *what, *advice;
    struct interval saved;
} builds[BUILD_COUNT] = {
    [BUILD_UNOPTIMISED] = {"without optimisation", "compile with -O2 or -O3", {0.47, 0.98}},
    [BUILD_FOR_DEBUGGER] = {"for the debugger", "compile with -O2 or -O3", {0.1, 0.7}},
    [BUILD_CHECKED] = {"with checks at run time", "compile without them", {0.15, 0.8}},
};

/* The flags are those of a whole file, which a function's own attributes may overrule. */
static enum build build_of(const struct function_row *function, const struct build_flags *flags)
{
    if (function->is_unoptimised && (!flags->are_known || flags->level == '0'))
        return BUILD_UNOPTIMISED;
    if (flags->checks)
        return BUILD_CHECKED;
    return flags->level == 'g' ? BUILD_FOR_DEBUGGER : BUILD_FAST;
}

static bool is_template_of_library(const struct function_row *function)
{
    return function->file ? is_system_header(function->file)
                          : text_starts_with(function->name, "std::");
}

/* The user's own, where the standard library's templates are compiled with it. */
static bool speaks_better(const struct results *results, const struct function_row *one,
                          const struct function_row *other)
{
    const struct sample_sum *sums = results->profile->by_function;
    if (!other || is_template_of_library(one) != is_template_of_library(other))
        return !other || is_template_of_library(other);
    return sums[one->id].weight > sums[other->id].weight;
}

static void report_build(const struct results *results, struct diagnosis_output *out,
                         enum build build, const struct function_row *largest, double seconds,
                         size_t count, struct saving *saving)
{
    struct build_flags flags = build_flags_of(largest->producer, out->strings);
    const struct hotspot *hotspot = hotspot_of(results->hotspots, largest->id);
    struct finding finding = {"hotspot", .hotspot = hotspot, .cause = "unoptimised-build",
                              .place = hotspot ? place_of_hotspot(hotspot)
                                               : (struct source_place){largest->name}};
    struct buffer text = {0};
    place_add_text(&text, host_of(out, finding.place));
    if (count > 1)
        buffer_printf(&text, " and %zu more function%s were", count - 1, count > 2 ? "s" : "");
    buffer_printf(&text, "%s compiled %s (%s of the sampled time); %s", count > 1 ? "" : " was",
                  builds[build].what, show_share(seconds / results->profile->totals.weight).text,
                  builds[build].advice);
    if (flags.text)
        add_evidence(out, &finding, "it was compiled with %s", flags.text);
    if (build == BUILD_UNOPTIMISED)
        add_evidence(
            out, &finding,
            "it keeps its variables on the stack, and leaves half of the registers unused");
    add_saving(out, finding, &text, saving);
}

static void diagnose_build(const struct results *results, struct diagnosis_output *out,
                           enum build build, const enum build *of_function)
{
    const struct pivot *pivot = &results->profile->run->pivot;
    const struct function_row *largest = NULL;
    double seconds = 0;
    size_t count = 0;
    array_each (function, &pivot->functions) {
        if (of_function[function->id] != build)
            continue;
        largest = speaks_better(results, function, largest) ? function : largest;
        seconds += results->profile->by_function[function->id].weight;
        count++;
    }
    if (!largest || seconds < LEAST_FINDING_SHARE * results->profile->totals.weight)
        return;
    struct saving saving = saving_new(pivot);
    array_each (location, &pivot->locations) {
        if (of_function[location->function] != build)
            continue;
        saving_set(&saving, location->id, builds[build].saved);
        out->explained_seconds[location->function] =
            results->profile->by_function[location->function].weight;
    }
    report_build(results, out, build, largest, seconds, count, &saving);
    saving_free(&saving);
}

void diagnose_builds(const struct results *results, struct diagnosis_output *out)
{
    const struct pivot *pivot = &results->profile->run->pivot;
    enum build *of_function = memory_new(pivot->functions.count, sizeof *of_function);
    struct build_flags flags = {0};
    const char *producer = NULL;
    array_each (function, &pivot->functions) {
        if (results->profile->by_function[function->id].weight <= 0 ||
            out->explained_seconds[function->id] > 0)
            continue;
        if (function->producer != producer)
            flags = build_flags_of(producer = function->producer, out->strings);
        of_function[function->id] = build_of(function, &flags);
    }
    for (enum build build = BUILD_UNOPTIMISED; build < BUILD_COUNT; build++)
        diagnose_build(results, out, build, of_function);
    free(of_function);
}
