#include "analysis/profile/costs.h"

#include <string.h>

#include "analysis/profile/namesakes.h"
#include "base/clock.h"
#include "base/map.h"
#include "base/memory.h"

enum {
    MOST_FOLLOWED_COSTS = 40 /* over time and over ranks */
};

struct known_charge {
    struct charge {
        const struct library_activity *activity;
        int64_t caller;
        const char *package; /* that the caller has called, if that is the activity */
    } key;
    size_t cost; /* its serial plus one */
};

/* Returns the cost's serial plus one. Until all costs are found, only `seconds.value` is filled
 * in. */
static size_t add_cost(struct costs *costs, struct cost cost)
{
    cost.serial = costs->count;
    *array_push(costs) = cost;
    return costs->count;
}

/* One cost for a module's functions that are too small to rank, so that a flat profile still shows
 * where its time went. */
static size_t add_small_functions(struct costs *costs, const struct module_row *module)
{
    return add_cost(costs, (struct cost){
                               .kind = COST_SMALL_FUNCTIONS,
                               .name = module_label(module),
                               .function = NO_ROW,
                               .activity = SMALL_FUNCTIONS,
                               .advice = "no single one is worth tuning, so look in the flame "
                                         "graph for a caller that they share",
                           });
}

static void add_own_costs(struct costs *costs, const struct profile *profile,
                          const struct hotspots *hotspots)
{
    const struct pivot *pivot = &profile->run->pivot;
    size_t *of_module = memory_new(pivot->modules.count, sizeof *of_module);
    array_each (function, &pivot->functions) {
        const struct hotspot *hotspot = hotspot_of(hotspots, function->id);
        double seconds = profile->by_function[function->id].weight;
        size_t *cost = &costs->of_function[function->id];
        if (!(hotspot || seconds > 0) || is_runtime(pivot, function->id))
            continue;
        if (hotspot)
            *cost = add_cost(costs, (struct cost){COST_OWN, hotspot->label, function->id, hotspot});
        else if (!(*cost = of_module[function->module]))
            *cost = of_module[function->module] =
                add_small_functions(costs, module_of(pivot, function->id));
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a serial is that of an item
        costs->items[*cost - 1].seconds.value += seconds;
    }
    free(of_module);
}

/* What a package does through the C library is the package's work, unless it is to wait or to move
 * data. A package that OpenMP has called works, and does not wait. */
static bool outranks_package(const struct library_activity *activity, bool has_called_package)
{
    return activity->part != PART_COMPUTE && activity->part != PART_KERNEL &&
           !(activity->part == PART_OPENMP_WAIT && has_called_package);
}

/* The activity, and the caller that is charged with it. The activity is NULL for the user's own
 * function. */
static struct charge charge_of(const struct pivot *pivot, const struct call_node *nodes,
                               const struct call_node *node,
                               const struct library_activity *const *activities)
{
    const struct library_activity *first = NULL, *foremost = NULL, *chore = NULL, *rest = NULL;
    const char *package = NULL;
    for (; node->function != NO_ROW && activities[node->function]; node = &nodes[node->parent]) {
        const struct library_activity *activity = activities[node->function];
        if (activity == &inside_package)
            package = module_of(pivot, node->function)->package;
        else if (activity == &inside_interpreter)
            rest = activity;
        else if (activity_is_pythons(activity))
            chore = activity;
        else if (outranks_package(activity, package) && (!foremost || activity < foremost))
            foremost = activity;
        else if (!first || activity < first)
            first = activity;
    }
    if (chore)
        return (struct charge){chore, node->function};
    if (foremost)
        return (struct charge){package || !first || foremost < first ? foremost : first,
                               node->function};
    if (package)
        return (struct charge){&inside_package, node->function, package};
    return (struct charge){rest ? rest : first, node->function};
}

static void add_library_costs(struct costs *costs, const struct profile *profile,
                              const struct hotspots *hotspots)
{
    const struct pivot *pivot = &profile->run->pivot;
    const struct call_node *nodes = profile->calls.nodes.items;
    const struct library_activity **activities = activities_of(pivot);
    struct map charges = MAP_OF(struct known_charge);
    array_each (leaf, &profile->calls.nodes) {
        struct charge charge = charge_of(pivot, nodes, leaf, activities);
        if (!charge.activity || leaf->own_weight <= 0)
            continue;
        struct known_charge *known = map_add(&charges, &charge, NULL);
        if (!known->cost)
            known->cost = add_cost(
                costs,
                (struct cost){
                    .kind = COST_LIBRARY,
                    .name =
                        charge.caller == NO_ROW ? NULL : pivot->functions.items[charge.caller].name,
                    .function = charge.caller,
                    .hotspot = hotspot_of(hotspots, charge.caller),
                    .activity = charge.package
                                    ? pool_printf(&costs->strings, "in %s", charge.package)
                                    : charge.activity->label,
                    .advice = charge.activity->advice,
                    .library = charge.activity,
                    .part = charge.activity->part,
                });
        struct cost *cost = &costs->items[known->cost - 1];
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a serial is that of an item
        cost->seconds.value += leaf->own_weight;
        if (is_kernel(pivot, leaf->function))
            cost->kernel_seconds += leaf->own_weight;
        costs->of_node[leaf - nodes] = known->cost;
        if (profile->calls.stacks_by_function[leaf->function] <= 0)
            costs->of_function[leaf->function] = known->cost;
    }
    map_free(&charges);
    free(activities);
}

/* A hotspot's own time has the hotspot's label already. */
static void tell_callers_apart(struct costs *costs, const struct pivot *pivot)
{
    module_name_list callers = {0};
    array_each (cost, costs)
        if (cost->kind == COST_LIBRARY && cost->function != NO_ROW)
            *array_push(&callers) =
                (struct module_name){&cost->name, cost->activity, module_of(pivot, cost->function)};
    tell_modules_apart(&callers, &costs->strings);
}

static int by_falling_seconds(const void *a_pointer, const void *b_pointer)
{
    const struct cost *a = a_pointer, *b = b_pointer;
    int order = COMPARE(b->seconds.value, a->seconds.value);
    order = order ? order : strcmp(a->name ? a->name : "", b->name ? b->name : "");
    return order ? order : COMPARE(a->serial, b->serial);
}

static void sort_costs(struct costs *costs, const struct profile *profile)
{
    size_t *places = memory_new(costs->count + 1, sizeof *places);
    array_sort(costs, by_falling_seconds);
    for (size_t i = 0; i < costs->count; i++)
        places[costs->items[i].serial + 1] = i + 1;
    for (size_t i = 0; i < profile->calls.nodes.count; i++)
        costs->of_node[i] = places[costs->of_node[i]];
    for (size_t i = 0; i < profile->run->pivot.functions.count; i++)
        costs->of_function[i] = places[costs->of_function[i]];
    free(places);
}

const struct cost *cost_of_slice(const struct costs *costs, const struct call_slice *slice)
{
    size_t place = costs->of_function[slice->function];
    if (!place && slice->node != NO_ROW)
        place = costs->of_node[slice->node];
    return place ? &costs->items[place - 1] : NULL;
}

double *cost_shares(const struct costs *costs, const struct profile *profile,
                    const struct cost *cost,
                    bool (*goes_with)(const struct cost *other, const struct cost *cost))
{
    double *shares = memory_new(profile->run->pivot.functions.count, sizeof *shares);
    array_each (node, &profile->calls.nodes) {
        size_t place = costs->of_node[node - profile->calls.nodes.items];
        if (place && goes_with(&costs->items[place - 1], cost))
            shares[node->function] +=
                node->own_weight / profile->by_function[node->function].weight;
    }
    return shares;
}

static void spread_bucket(struct timeline timeline, float *bins, const struct bucket_row *bucket,
                          double seconds)
{
    timeline_spread(timeline, bins, seconds_of(bucket->start_ns), seconds_of(bucket->end_ns),
                    seconds);
}

static void follow_largest(struct costs *costs, const struct profile *profile,
                           struct timeline timeline)
{
    const struct pivot *pivot = &profile->run->pivot;
    size_t count = costs->count < MOST_FOLLOWED_COSTS ? costs->count : MOST_FOLLOWED_COSTS;
    for (size_t i = 0; i < count; i++) {
        costs->items[i].by_bin = memory_new(timeline.bins, sizeof(float));
        costs->items[i].by_rank = memory_new(pivot->ranks.count, sizeof(double));
    }
    array_each (bucket, &pivot->buckets)
        spread_bucket(timeline, costs->sampled_by_bin, bucket,
                      profile->by_bucket[bucket->id].sum.weight);
    array_each (slice, &profile->calls.slices) {
        const struct cost *cost = cost_of_slice(costs, slice);
        const struct bucket_row *bucket = &pivot->buckets.items[slice->bucket];
        if (cost && cost->by_bin) {
            spread_bucket(timeline, cost->by_bin, bucket, slice->weight);
            cost->by_rank[bucket->rank] += slice->weight;
        }
    }
}

struct costs costs_find(const struct profile *profile, const struct accounting *accounting,
                        const struct hotspots *hotspots, struct timeline timeline)
{
    struct costs costs = {
        .sampled_by_bin = memory_new(timeline.bins, sizeof(float)),
        .of_node = memory_new(profile->calls.nodes.count, sizeof(size_t)),
        .of_function = memory_new(profile->run->pivot.functions.count, sizeof(size_t)),
    };
    add_own_costs(&costs, profile, hotspots);
    add_library_costs(&costs, profile, hotspots);
    tell_callers_apart(&costs, &profile->run->pivot);
    sort_costs(&costs, profile);
    array_each (cost, &costs) {
        cost->seconds =
            sampled_seconds(accounting, cost->kind == COST_LIBRARY ? "stack_seconds" : "seconds",
                            cost->seconds.value);
        cost->share = sampled_share(accounting, cost->seconds);
        cost->is_above_floor =
            cost->kind == COST_OWN ||
            cost->share.value * profile->totals.samples >=
                profile_floor(profile) / (cost->library && activity_is_pythons(cost->library)
                                              ? PYTHON_FLOOR_DIVISOR
                                              : 1);
    }
    follow_largest(&costs, profile, timeline);
    return costs;
}

void costs_free(struct costs *costs)
{
    array_each (cost, costs) {
        free(cost->by_bin);
        free(cost->by_rank);
    }
    array_free(costs);
    free(costs->sampled_by_bin);
    pool_free(&costs->strings);
    free(costs->of_node);
    free(costs->of_function);
}

const char *cost_function_name(const struct cost *cost, const struct pivot *pivot)
{
    return cost->function == NO_ROW ? cost->name : pivot->functions.items[cost->function].name;
}

void cost_add_text(struct buffer *text, const struct cost *cost)
{
    buffer_add_text(text, cost->activity ? cost->activity : "in");
    if (cost->name)
        buffer_printf(text, "%s `%s`", cost->activity ? " under" : "", cost->name);
}
