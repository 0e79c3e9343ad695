#include "analysis/compare/costs.h"

#include <math.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"

#define FALSE_ALARMS 0.01       /* the chance that two equal runs show any changed cost */
#define LEAST_CHANGE 0.05       /* long runs can differ by less for reasons other than sampling */
#define LEAST_WITNESS_SHARE 0.1 /* of the time, that must change with the first cost's function */
#define ALIKE_FACTOR 1.25

/* All strings in keys are pooled. */
struct function_key {
    const char *name, *file;
};

struct known_file {
    struct function_key key;
    bool is_in[SIDES];
    const char *qualified_name; /* of a Python function, such as Model.forward */
    bool has_namesakes;         /* with another such name */
};

struct known_name {
    const char *key;
    bool lacks_file; /* one of the runs has no source file for it, so it is matched by name alone */
};

struct matched {
    struct matched_key {
        struct function_key function;
        const char *activity;
    } key;
    struct cost_change change;
    /* Of the difference in seconds, beyond that of equal samples: from sharing a library among its
     * callers, or from Python's heavier samples. */
    double variance;
    bool is_hotspot; /* in either run's report, whose floor is lower for Python */
};

struct matcher {
    const struct analysis *const *runs;
    struct pool *strings;
    struct map names, files, matches;
};

/* Without what a compiler adds to a clone, as in solve.isra.0 or "solve [clone .cold]". */
static size_t plain_length(const char *name)
{
    static const char *const marks[] = {" [clone ",   ".isra.", ".constprop.", ".part.",
                                        ".lto_priv.", ".llvm.", ".cold"};
    size_t length = strlen(name);
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        const char *mark = strstr(name, marks[i]);
        length = mark && (size_t)(mark - name) < length ? (size_t)(mark - name) : length;
    }
    return length;
}

static const char *plain_name(struct pool *strings, const char *name)
{
    return pool_add_bytes(strings, name, plain_length(name));
}

bool is_cost_of(const struct cost_change *change, const char *function)
{
    return function && change->function && strlen(change->function) == plain_length(function) &&
           text_starts_with(function, change->function);
}

static struct function_key key_of(struct matcher *matcher, const struct function_row *function)
{
    return (struct function_key){
        plain_name(matcher->strings, function->name),
        function->file ? pool_add(matcher->strings, path_base(function->file)) : NULL};
}

static const char *qualified_name_of(struct matcher *matcher, int side, int64_t function)
{
    const struct pivot *pivot = &matcher->runs[side]->run->pivot;
    return is_python(pivot, function)
               ? pool_add(matcher->strings, pivot->functions.items[function].signature)
               : NULL;
}

static void list_functions(struct matcher *matcher, int side)
{
    array_each (function, &matcher->runs[side]->run->pivot.functions) {
        struct function_key key = key_of(matcher, function);
        ((struct known_name *)map_add(&matcher->names, &key.name, NULL))->lacks_file |= !key.file;
        struct known_file *file = map_add(&matcher->files, &key, NULL);
        const char *qualified_name = qualified_name_of(matcher, side, function->id);
        file->has_namesakes |= file->is_in[side] && file->qualified_name != qualified_name;
        file->is_in[side] = true;
        file->qualified_name = qualified_name;
    }
}

/* Namesakes are told apart by the names of their files. One whose file only one run has was moved,
 * or its file renamed, so it goes by its name alone. */
static struct matched *match(struct matcher *matcher, int side, int64_t function,
                             const char *activity)
{
    struct function_key own = {0};
    struct matched_key key = {.activity = pool_add(matcher->strings, activity)};
    if (function != NO_ROW) {
        key.function = own =
            key_of(matcher, &matcher->runs[side]->run->pivot.functions.items[function]);
        const struct known_file *file = map_add(&matcher->files, &own, NULL);
        if (((struct known_name *)map_add(&matcher->names, &own.name, NULL))->lacks_file ||
            !file->is_in[!side])
            key.function.file = NULL;
        const char *qualified_name = qualified_name_of(matcher, side, function);
        if (file->has_namesakes && qualified_name)
            key.function.name = qualified_name;
    }
    struct matched *matched = map_add(&matcher->matches, &key, NULL);
    matched->change.file = own.file && !activity ? own.file : matched->change.file;
    return matched;
}

/* Includes functions with too few samples to be ranked: they may be hotspots in the other run. */
static void add_own_times(struct matcher *matcher, int side)
{
    const struct profile *profile = &matcher->runs[side]->profile;
    double mean_weight = profile->totals.weight / profile->totals.samples;
    array_each (function, &profile->run->pivot.functions) {
        const struct sample_sum *sum = &profile->by_function[function->id];
        if (sum->samples <= 0 || is_runtime(&profile->run->pivot, function->id))
            continue;
        struct matched *matched = match(matcher, side, function->id, NULL);
        matched->change.samples[side] += sum->samples;
        matched->change.seconds[side] += sum->weight;
        matched->is_hotspot |= profile->hot_index[function->id] != NO_ROW;
        if (is_python(&profile->run->pivot, function->id))
            matched->variance += sum->weight * fmax(0, sum->weight / sum->samples - mean_weight);
    }
}

/* A library function that got no stack has no caller. By chance it may have one in the other run.
 */
static double seconds_without_stacks(const struct profile *profile)
{
    double seconds = 0;
    array_each (function, &profile->run->pivot.functions)
        if (profile->by_function[function->id].weight > 0 &&
            profile->calls.stacks_by_function[function->id] <= 0 &&
            is_runtime(&profile->run->pivot, function->id))
            seconds += profile->by_function[function->id].weight;
    return profile->totals.stacks > 0 ? seconds : 0;
}

/* Stacks are fewer than samples, so an activity's split among its callers is less sure than its
 * sum. */
static void add_library_times(struct matcher *matcher, int side)
{
    const struct analysis *analysis = matcher->runs[side];
    const struct sample_totals *totals = &analysis->profile.totals;
    struct activity_sum {
        const char *key;
        double seconds;
    };
    struct map sums = MAP_OF(struct activity_sum);
    double stackless_variance = pow(seconds_without_stacks(&analysis->profile) / 2, 2);
    array_each (cost, &analysis->costs)
        ((struct activity_sum *)map_add(&sums, &cost->activity, NULL))->seconds +=
            cost->seconds.value;
    array_each (cost, &analysis->costs) {
        if (cost->kind != COST_LIBRARY)
            continue;
        double seconds = cost->seconds.value,
               of_activity =
                   ((struct activity_sum *)map_add(&sums, &cost->activity, NULL))->seconds;
        struct matched *matched = match(matcher, side, cost->function, cost->activity);
        matched->change.samples[side] += round(seconds / totals->weight * totals->samples);
        matched->change.seconds[side] += seconds;
        matched->change.is_waiting = is_communication(cost->part) || cost->part == PART_OPENMP_WAIT;
        matched->variance +=
            seconds * (1 - seconds / of_activity) * totals->weight / fmax(1, totals->stacks) +
            stackless_variance;
    }
    map_free(&sums);
}

static bool reaches_floor(const struct matcher *matcher, const struct matched *matched)
{
    const double *samples = matched->change.samples;
    return matched->is_hotspot ||
           fmax(samples[BASE], samples[NEW]) >= profile_floor(&matcher->runs[BASE]->profile);
}

static void join_small_functions(struct matcher *matcher)
{
    struct cost_change small = {0};
    map_each (struct matched, matched, &matcher->matches) {
        for (int side = 0;
             side < SIDES && !matched->key.activity && !reaches_floor(matcher, matched); side++) {
            small.samples[side] += matched->change.samples[side];
            small.seconds[side] += matched->change.seconds[side];
        }
    }
    match(matcher, BASE, NO_ROW, SMALL_FUNCTIONS)->change = small;
}

/* Bonferroni's correction: each of the costs gets its part of the false alarms. */
static bool differs(const double values[SIDES], double variance, size_t costs)
{
    double gap = fabs(values[NEW] - values[BASE]);
    return gap > LEAST_CHANGE * values[BASE] &&
           erfc(gap / sqrt(2 * variance)) < FALSE_ALARMS / (double)costs;
}

static struct cost_change judge(const struct matcher *matcher, const struct matched *matched,
                                size_t costs)
{
    struct cost_change change = matched->change;
    const char *function = change.function = matched->key.function.name,
               *activity = change.activity = matched->key.activity;
    change.name = !activity  ? function
                  : function ? pool_printf(matcher->strings, "%s under %s", activity, function)
                             : activity;
    change.label = function ? pool_printf(matcher->strings, "%s%s`%s`", activity ? activity : "",
                                          activity ? " under " : "", function)
                            : activity;
    double time_variance = matched->variance, samples = 0, thinness = 0, least_weight = INFINITY;
    for (int side = 0; side < SIDES; side++) {
        const struct sample_totals *totals = &matcher->runs[side]->profile.totals;
        change.shares[side] = change.seconds[side] / totals->weight;
        time_variance += change.seconds[side] * totals->weight / totals->samples;
        samples += totals->samples;
        thinness += 1 / totals->samples;
        least_weight = fmin(least_weight, totals->weight);
    }
    double pooled = fmin(1, (change.samples[BASE] + change.samples[NEW]) / samples);
    change.share_changed =
        differs(change.shares,
                pooled * (1 - pooled) * thinness + matched->variance / pow(least_weight, 2), costs);
    change.time_changed = differs(change.seconds, time_variance, costs);
    return change;
}

static double gap_of(const struct cost_change *change)
{
    return fabs(change->seconds[NEW] - change->seconds[BASE]);
}

static int by_falling_change(const void *a_pointer, const void *b_pointer)
{
    const struct cost_change *a = a_pointer, *b = b_pointer;
    int order = a->time_changed != b->time_changed ? b->time_changed - a->time_changed
                                                   : COMPARE(gap_of(b), gap_of(a));
    return order ? order : strcmp(a->name, b->name);
}

cost_change_list compare_costs(const struct analysis *const runs[SIDES], struct pool *strings)
{
    struct matcher matcher = {runs, strings, MAP_OF(struct known_name), MAP_OF(struct known_file),
                              MAP_OF(struct matched)};
    for (int side = 0; side < SIDES; side++)
        list_functions(&matcher, side);
    for (int side = 0; side < SIDES; side++) {
        add_own_times(&matcher, side);
        add_library_times(&matcher, side);
    }
    join_small_functions(&matcher);
    size_t count = 0;
    map_each (struct matched, matched, &matcher.matches)
        count += reaches_floor(&matcher, matched);
    cost_change_list changes = {0};
    map_each (struct matched, matched, &matcher.matches)
        if (reaches_floor(&matcher, matched))
            *array_push(&changes) = judge(&matcher, matched, count);
    array_sort(&changes, by_falling_change);
    map_free(&matcher.names);
    map_free(&matcher.files);
    map_free(&matcher.matches);
    return changes;
}

struct map overlay_call_trees(const struct analysis *const runs[SIDES], struct pool *strings)
{
    struct map calls = MAP_OF(struct changed_call);
    for (int side = 0; side < SIDES; side++) {
        const struct call_tree *tree = &runs[side]->profile.calls;
        int64_t *places = memory_new(tree->nodes.count, sizeof *places);
        array_each (node, &tree->nodes) {
            struct changed_call_key key = {node->parent == NO_ROW ? NO_ROW : places[node->parent],
                                           plain_name(strings, node->name)};
            struct changed_call *call = map_add(&calls, &key, NULL);
            call->seconds[side] += node->weight;
            places[node - tree->nodes.items] = (int64_t)map_index(&calls, call);
        }
        free(places);
    }
    return calls;
}

static void add_change(struct buffer *text, const struct cost_change *change, const char *verb)
{
    buffer_printf(text, "%s%s %s from %s to %s (%s).", change->activity ? "The time spent " : "",
                  change->label, verb, show_seconds(change->seconds[BASE]).text,
                  show_seconds(change->seconds[NEW]).text,
                  show_change(change_of(change->seconds)).text);
}

/* A function with nearly all the time keeps its share whatever happens to it, and its libraries
 * change with it. So a fair part of the time elsewhere must have changed by a like factor. */
static bool change_together(const cost_change_list *changes)
{
    const struct cost_change *first = changes->items;
    double witnesses = 0;
    array_each (change, changes) {
        if (change->share_changed)
            return false;
        double ratio = (1 + change_of(change->seconds)) / (1 + change_of(first->seconds));
        if (change->time_changed && change->function != first->function &&
            fabs(log(ratio)) <= log(ALIKE_FACTOR))
            witnesses += change->shares[BASE];
    }
    return witnesses >= LEAST_WITNESS_SHARE;
}

const char *describe_cost_changes(const cost_change_list *changes, bool is_cured,
                                  struct pool *strings)
{
    const struct cost_change *first = changes->items, *working = NULL;
    array_each (change, changes)
        working = !working && change->time_changed && !change->is_waiting ? change : working;
    if (!first)
        return "No function has enough samples to be compared.";
    if (!first->time_changed)
        return "No hotspot's time changes by more than the sampling error.";
    if (!is_cured && change_together(changes))
        return "The hotspots keep their shares, so the cause is common to all: the input, the "
               "machine or its load.";
    struct buffer text = {0};
    if (working && working != first && gap_of(working) >= LEAST_CHANGE * gap_of(first)) {
        add_change(&text, working, "changes most apart from waiting,");
        buffer_add_byte(&text, ' ');
        add_change(&text, first, "goes");
    } else {
        add_change(&text, first, "changes most,");
    }
    return pool_take(strings, &text);
}
