#include "analysis/profile/hotspots.h"

#include <inttypes.h>

#include "analysis/profile/namesakes.h"
#include "analysis/profile/runtimes.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"

static const char *remedy_for(const struct function_row *function, const struct module_row *module)
{
    if (text_equal(function->resolution, RESOLUTION_LINE))
        return NULL;
    if (text_equal(function->name, PLT_STUBS))
        return "the linker's stubs for calls between modules have no source; -fno-plt avoids them";
    if (text_equal(module->kind, KIND_PYTHON))
        return "the interpreter's own work has no source; its callers tell the cause";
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
static struct interval interval_of(double share, double effective_samples, double unsampled)
{
    struct interval interval = share_interval(share, effective_samples);
    return (struct interval){interval.low * (1 - unsampled),
                             interval.high * (1 - unsampled) + unsampled};
}

static const char *why_no_source(const struct hotspot *hotspot, const struct manifest *manifest)
{
    array_each (block, &hotspot->source.blocks)
        if (block->lines.count)
            return NULL;
    if (hotspot->remedy)
        return hotspot->remedy;
    if (!manifest->keeps_source)
        return "source text was left out with --no-source";
    return hotspot->source.blocks.count ? hotspot->source.blocks.items->note
                                        : "its debug information names no source line";
}

static struct hotspot hotspot_at(size_t index, const struct profile *profile,
                                 const struct accounting *accounting, struct pool *strings)
{
    const struct pivot *pivot = &profile->run->pivot;
    const struct function_row *function =
        &pivot->functions.items[profile->hot_functions.items[index]];
    const struct module_row *module = &pivot->modules.items[function->module];
    struct quantity seconds = sampled_seconds(accounting, "seconds",
                                              profile->by_function[function->id].weight),
                    share = sampled_share(accounting, seconds);
    return (struct hotspot){
        .function = function,
        .index = index,
        .id = pool_printf(strings, "%" PRId64 "-%" PRIx64, module->id, (uint64_t)function->address),
        .module = module_label(module),
        .label = pool_add(strings, function->name),
        .remedy = remedy_for(function, module),
        .is_python = is_python(pivot, function->id),
        .is_inside_mpi = is_inside_mpi(module),
        .is_inside_openmp = runtime_of(pivot, function->id) == RUNTIME_OPENMP,
        .samples = profile->by_function[function->id].samples,
        .seconds = seconds,
        .share = share,
        .share_interval = interval_of(quantity_or_zero(share), profile->totals.effective_samples,
                                      accounting->unsampled_share),
    };
}

static struct function_group
sum_group(const struct profile *profile, const struct accounting *accounting,
          bool (*belongs)(const struct profile *profile, int64_t function))
{
    struct function_group group = {0};
    double seconds = 0;
    array_each (function, &profile->run->pivot.functions) {
        const struct sample_sum *sum = &profile->by_function[function->id];
        if (sum->samples > 0 && belongs(profile, function->id)) {
            group.functions++;
            group.samples += sum->samples;
            seconds += sum->weight;
        }
    }
    group.seconds = sampled_seconds(accounting, "seconds", seconds);
    group.share = sampled_share(accounting, group.seconds);
    return group;
}

static bool is_under_floor(const struct profile *profile, int64_t function)
{
    return profile->hot_index[function] == NO_ROW;
}

static bool is_hot_inside_mpi(const struct profile *profile, int64_t function)
{
    return !is_under_floor(profile, function) &&
           is_inside_mpi(module_of(&profile->run->pivot, function));
}

static bool is_hot_inside_openmp(const struct profile *profile, int64_t function)
{
    return !is_under_floor(profile, function) &&
           runtime_of(&profile->run->pivot, function) == RUNTIME_OPENMP;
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

static void tell_namesakes_apart(struct hotspots *hotspots, struct pool *strings,
                                 const char *(*relabel)(struct pool *, const struct hotspot *))
{
    struct label_use {
        const char *key; /* pooled */
        int count;
    };
    struct map uses = MAP_OF(struct label_use);
    array_each (hotspot, hotspots)
        ((struct label_use *)map_add(&uses, &hotspot->label, NULL))->count++;
    array_each (hotspot, hotspots)
        if (((struct label_use *)map_add(&uses, &hotspot->label, NULL))->count > 1)
            hotspot->label = relabel(strings, hotspot);
    map_free(&uses);
}

static void label_namesakes(struct hotspots *hotspots, const struct pivot *pivot,
                            struct pool *strings)
{
    tell_namesakes_apart(hotspots, strings, by_place);
    tell_namesakes_apart(hotspots, strings, by_signature);
    module_name_list labels = {0};
    array_each (hotspot, hotspots)
        *array_push(&labels) =
            (struct module_name){&hotspot->label, NULL, module_of(pivot, hotspot->function->id)};
    tell_modules_apart(&labels, strings);
}

struct hotspots hotspots_find(const struct profile *profile, const struct accounting *accounting,
                              struct pool *strings)
{
    struct hotspots hotspots = {
        .items = memory_new(profile->hot_functions.count, sizeof *hotspots.items),
        .count = profile->hot_functions.count,
        .index_of_function = profile->hot_index,
        .others = sum_group(profile, accounting, is_under_floor),
        .inside_mpi = sum_group(profile, accounting, is_hot_inside_mpi),
        .inside_openmp = sum_group(profile, accounting, is_hot_inside_openmp),
    };
    struct team *teams = teams_of(profile, accounting);
    struct call_context *calls = call_contexts_of(profile, accounting, strings);
    struct source_profile *sources = source_profiles_of(profile, accounting);
    for (size_t i = 0; i < hotspots.count; i++) {
        struct hotspot *hotspot = &hotspots.items[i];
        *hotspot = hotspot_at(i, profile, accounting, strings);
        hotspot->team = teams[i];
        hotspot->calls = calls[i];
        hotspot->source = sources[i];
        hotspot->source_reason = why_no_source(hotspot, &profile->run->manifest);
    }
    free(teams);
    free(calls);
    free(sources);
    label_namesakes(&hotspots, &profile->run->pivot, strings);
    return hotspots;
}

void hotspots_free(struct hotspots *hotspots)
{
    array_each (hotspot, hotspots) {
        source_profile_free(&hotspot->source);
        array_free(&hotspot->calls.callers);
    }
    free(hotspots->items);
}

const struct hotspot *hotspot_of(const struct hotspots *hotspots, int64_t function)
{
    int64_t index = function == NO_ROW ? NO_ROW : hotspots->index_of_function[function];
    return index == NO_ROW ? NULL : &hotspots->items[index];
}
