/* Functions are the same across builds if their names and the names of their files are. */
#include <math.h>

#include "analysis/compare/comparison.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/units.h"

#define FALSE_ALARMS 0.01 /* the chance of any, among all hotspots of two equal runs */
#define LEAST_CHANGE 0.05 /* long runs differ by less for other reasons than sampling */

struct known_name {
    const char *key; /* pooled */
    bool lacks_file; /* in some build, so the name alone must do */
};

struct matched {
    struct matched_key {
        const char *name, *file; /* pooled */
    } key;
    struct hotspot_change change;
};

/* Without what a compiler adds to a clone, as in solve.isra.0 or "solve [clone .cold]". */
static const char *plain_name(struct run_comparison *comparison, const char *name)
{
    static const char *const marks[] = {" [clone ",   ".isra.", ".constprop.", ".part.",
                                        ".lto_priv.", ".llvm.", ".cold"};
    size_t length = strlen(name);
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        const char *mark = strstr(name, marks[i]);
        length = mark && (size_t)(mark - name) < length ? (size_t)(mark - name) : length;
    }
    return pool_add_bytes(&comparison->strings, name, length);
}

static void match_functions(struct run_comparison *comparison, struct map *matches)
{
    struct map names = MAP_OF(struct known_name);
    for (int side = 0; side < SIDES; side++)
        array_each (function, &comparison->runs[side]->pivot.functions)
            ((struct known_name *)map_add(
                 &names, &(const char *){plain_name(comparison, function->name)}, NULL))
                ->lacks_file |= !function->file;
    for (int side = 0; side < SIDES; side++) {
        const struct pivot *pivot = &comparison->runs[side]->pivot;
        size_t *places = memory_new(pivot->functions.count + 1, sizeof *places);
        array_each (function, &pivot->functions) {
            struct matched_key key = {plain_name(comparison, function->name)};
            if (!((struct known_name *)map_add(&names, &key.name, NULL))->lacks_file)
                key.file = pool_add(&comparison->strings, path_base(function->file));
            places[function->id] = map_index(matches, map_add(matches, &key, NULL));
        }
        array_each (sample, &pivot->samples) {
            struct hotspot_change *change =
                &((struct matched *)matches->entries)[places[function_at(pivot, sample->location)]]
                     .change;
            change->samples[side] += (double)sample->count;
            change->seconds[side] += seconds_of(sample->weight);
        }
        free(places);
    }
    map_free(&names);
}

/* Bonferroni's correction: each of the hotspots gets its part of the false alarms. */
static bool differs(const double values[SIDES], double variance, size_t hotspots)
{
    double gap = fabs(values[NEW] - values[BASE]);
    return gap > LEAST_CHANGE * values[BASE] &&
           erfc(gap / sqrt(2 * variance)) < FALSE_ALARMS / (double)hotspots;
}

static void judge(const struct run_comparison *comparison, struct hotspot_change *change)
{
    double time_variance = 0, samples = 0, thinness = 0;
    for (int side = 0; side < SIDES; side++) {
        const struct pivot_totals *totals = &comparison->sides[side].measured->totals;
        change->shares[side] = change->seconds[side] / totals->sampled_seconds;
        time_variance += change->seconds[side] * totals->sampled_seconds / totals->samples;
        samples += totals->samples;
        thinness += 1 / totals->samples;
    }
    double pooled = (change->samples[BASE] + change->samples[NEW]) / samples;
    change->share_changed =
        differs(change->shares, pooled * (1 - pooled) * thinness, comparison->hotspots.count);
    change->time_changed = differs(change->seconds, time_variance, comparison->hotspots.count);
}

static int by_falling_change(const void *a_pointer, const void *b_pointer)
{
    const struct hotspot_change *a = a_pointer, *b = b_pointer;
    int order = a->time_changed != b->time_changed
                    ? b->time_changed - a->time_changed
                    : COMPARE(fabs(b->seconds[NEW] - b->seconds[BASE]),
                              fabs(a->seconds[NEW] - a->seconds[BASE]));
    return order ? order : strcmp(a->name, b->name);
}

static void overlay_calls(struct run_comparison *comparison, int side)
{
    const struct analysis *analysis = comparison->sides[side].measured;
    int64_t *places = memory_new(analysis->call_tree.count + 1, sizeof *places);
    array_each (node, &analysis->call_tree) {
        struct changed_call_key key = {node->parent == NO_ROW ? NO_ROW : places[node->parent],
                                       plain_name(comparison, node->name)};
        struct changed_call *call = map_add(&comparison->calls, &key, NULL);
        call->seconds[side] += node->seconds;
        places[node - analysis->call_tree.items] = (int64_t)map_index(&comparison->calls, call);
    }
    free(places);
}

static const char *tell(struct run_comparison *comparison)
{
    const struct hotspot_change *first = comparison->hotspots.items;
    size_t shifted = 0;
    array_each (change, &comparison->hotspots)
        shifted += change->share_changed;
    if (!first)
        return "No function has enough samples to be compared.";
    if (!first->time_changed)
        return "No hotspot's time changes by more than the sampling error.";
    if (!shifted && comparison->hotspots.count > 1 && first[1].time_changed)
        return "The hotspots keep their shares, so the cause is common to all: the input, the "
               "machine or its load.";
    return pool_printf(&comparison->strings, "`%s` changes most, from %s to %s (%s).", first->name,
                       show_seconds(first->seconds[BASE]).text,
                       show_seconds(first->seconds[NEW]).text,
                       show_change(change_of(first->seconds)).text);
}

void compare_hotspots(struct run_comparison *comparison)
{
    if (!(comparison->sides[BASE].measured->totals.sampled_seconds > 0 &&
          comparison->sides[NEW].measured->totals.sampled_seconds > 0))
        return;
    struct map matches = MAP_OF(struct matched);
    match_functions(comparison, &matches);
    map_each (struct matched, match, &matches) {
        match->change.name = match->key.name;
        match->change.file = match->key.file;
        if (fmax(match->change.samples[BASE], match->change.samples[NEW]) >=
            comparison->runs[BASE]->manifest.thresholds.floor_samples)
            *array_push(&comparison->hotspots) = match->change;
    }
    map_free(&matches);
    array_each (change, &comparison->hotspots)
        judge(comparison, change);
    array_sort(&comparison->hotspots, by_falling_change);
    overlay_calls(comparison, BASE);
    overlay_calls(comparison, NEW);
    comparison->hotspots_text = tell(comparison);
}
