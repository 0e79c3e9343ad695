/* The diagnoses of the time that libraries take on the user's behalf. */
#include <math.h>

#include "analysis/findings/build_flags.h"
#include "analysis/findings/diagnoses.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"

#define LEAST_CONVERTING_SHARE 0.1

/* Memory is often freed in another function than the one that allocates it. A stripped runtime has
 * nameless functions that serve the same calls as its named ones. */
static bool is_cured_with(const struct cost *other, const struct cost *cost)
{
    if (other == cost || other->kind != COST_LIBRARY || !cost->library->cause)
        return other == cost;
    if (other->library == cost->library)
        return text_equal(cost->library->cause, "allocation");
    return activity_is_unknown(other->library) && other->seconds.value < cost->seconds.value &&
           text_equal(cost->library->cause, "text-formatting") &&
           (other->function == cost->function || other->function == NO_ROW);
}

/* The function that the user's code calls there most, by the name under which it is imported. */
static const char *callee_of(const struct results *results, const struct cost *cost, int64_t *site)
{
    const struct pivot *pivot = &results->profile->run->pivot;
    const struct states *states = results->states;
    double *seconds = memory_new(pivot->locations.count, sizeof *seconds);
    const struct library_activity **activities = activities_of(pivot);
    *site = NO_ROW;
    array_each (sample, &states->on_cpu) {
        int64_t caller = context_of(states, sample).site;
        if (caller == NO_ROW || function_at(pivot, caller) != cost->function ||
            activities[function_at(pivot, sample->location)] != cost->library)
            continue;
        seconds[caller] += sample->amount;
        *site = *site == NO_ROW || seconds[caller] > seconds[*site] ? caller : *site;
    }
    free(activities);
    free(seconds);
    return *site == NO_ROW ? NULL : pivot->locations.items[*site].callee;
}

/* The vector versions of the mathematical functions are the cure, not the fault. */
static bool has_cure(const struct pivot *pivot, int64_t function)
{
    return !text_matches_any(module_label(module_of(pivot, function)), "libmvec* libsvml*");
}

/* Fortran's runtime has the same entries for binary records, but leaves digits to the C library. */
static bool writes_binary_records(const struct profile *profile, const double *shares,
                                  const struct cost *cost, const char *callee)
{
    const struct pivot *pivot = &profile->run->pivot;
    if (!callee || !text_starts_with(callee, "_gfortran_") ||
        !text_equal(cost->library->cause, "text-formatting"))
        return false;
    bool *converts = memory_new(pivot->functions.count, sizeof *converts);
    array_each (function, &pivot->functions)
        converts[function->id] = text_matches_any(function->name, "*printf* *strto*");
    double *converting = profile_shares_under(profile, converts), seconds = 0;
    array_each (function, &pivot->functions)
        seconds += fmin(converting[function->id], shares[function->id]) *
                   profile->by_function[function->id].weight;
    free(converting);
    free(converts);
    return seconds < LEAST_CONVERTING_SHARE * cost->seconds.value;
}

/* glibc's vector versions are declared only under -ffast-math. */
static const char *advice_on_flags(const struct results *results, struct diagnosis_output *out,
                                   const struct cost *cost)
{
    const struct function_row *functions = results->profile->run->pivot.functions.items;
    struct build_flags flags = build_flags_of(
        cost->function == NO_ROW ? NULL : functions[cost->function].producer, out->strings);
    bool lacks_library = flags.is_clang && !flags.has_vector_library;
    if (!flags.reorders_sums)
        return lacks_library ? ", with -O3 -ffast-math -fveclib=libmvec" : ", with -O3 -ffast-math";
    return lacks_library ? ", with -fveclib=libmvec" : ", in a simple loop of their own";
}

/* Returns the seconds that it covers. */
static double plan_saving(struct saving *saving, const struct results *results,
                          const double *shares, struct interval saved)
{
    const struct pivot *pivot = &results->profile->run->pivot;
    double seconds = 0;
    array_each (location, &pivot->locations) {
        double share = fmin(1, shares[location->function]);
        if (share <= 0 || !has_cure(pivot, location->function))
            continue;
        seconds += share * results->profile->by_location[location->id].weight;
        saving_set(saving, location->id, (struct interval){share * saved.low, share * saved.high});
    }
    return seconds;
}

static void report_cost(const struct results *results, struct diagnosis_output *out,
                        const struct cost *cost, const double *shares)
{
    const struct pivot *pivot = &results->profile->run->pivot;
    struct saving saving = saving_new(pivot);
    int64_t site;
    const char *callee = callee_of(results, cost, &site), *activity = cost->activity;
    struct finding finding = {"library", .hotspot = cost->hotspot,
                              .cost_seconds = wall_cost(results, cost->seconds.value),
                              .place = place_of_location(pivot, site)};
    finding.place.function = cost_function_name(cost, pivot);
    const char *advice = cost->advice, *flags = "";
    if (cost->part == PART_MPI && callee && text_matches_any(callee, "*MPI_Init* mpi_init*")) {
        activity = "in MPI's start-up";
        advice = "a longer run would not spend more on it";
    } else if (writes_binary_records(results->profile, shares, cost, callee)) {
        activity = "in Fortran's input and output";
        advice = "move whole arrays in one statement, and numbers without a format";
    } else if (plan_saving(&saving, results, shares, cost->library->saved) <
               cost->seconds.value / 2) {
        advice = "they work on vectors already, so only fewer calls will help";
        saving.is_any = false;
    } else if (text_equal(finding.cause = cost->library->cause, "slow-library")) {
        flags = advice_on_flags(results, out, cost);
    }
    struct buffer text = {0};
    double share = 0;
    bool has_other_callers = false;
    array_each (other, results->costs) {
        if (!is_cured_with(other, cost))
            continue;
        share += other->share.value;
        has_other_callers |= other->name && other->function != cost->function;
    }
    buffer_printf(&text, "%s of the sampled time is spent %s", show_share(share).text, activity);
    if (cost->name)
        buffer_printf(&text, "%s under `%s`", has_other_callers ? ", most of all" : "", cost->name);
    buffer_printf(&text, "; %s%s", advice, flags);
    if (callee)
        add_evidence(out, &finding, "most of its stacks pass through a call of `%s`", callee);
    else if (finding.cause)
        add_evidence(out, &finding, "its stacks put %s there",
                     show_seconds(cost->seconds.value).text);
    add_saving(out, finding, &text, &saving);
    saving_free(&saving);
}

static void find_in_library(const struct results *results, struct diagnosis_output *out,
                            const struct cost *cost)
{
    double *shares = cost_shares(results->costs, results->profile, cost, is_cured_with),
           explained = 0;
    for (size_t i = 0; i < results->profile->run->pivot.functions.count; i++)
        explained += shares[i] * out->explained_seconds[i];
    if (explained <= cost->seconds.value / 2)
        report_cost(results, out, cost, shares);
    free(shares);
}

static bool goes_with_larger(const struct costs *costs, const struct cost *cost)
{
    for (const struct cost *larger = costs->items; larger < cost; larger++)
        if (larger->kind == COST_LIBRARY && is_cured_with(cost, larger))
            return true;
    return false;
}

/* Leaves the time in MPI to the diagnoses in ranks.c, if the ranks' efficiencies are known. A
 * single process has no ranks to wait for: its time in MPI is start-up. */
void diagnose_libraries(const struct results *results, struct diagnosis_output *out)
{
    bool leaves_mpi =
        quantity_known(results->balance->communication_efficiency) || results->ranks->count < 2;
    array_each (cost, results->costs)
        if (cost->kind == COST_LIBRARY && is_worth_a_finding(cost) &&
            !goes_with_larger(results->costs, cost) &&
            !(is_communication(cost->part) && leaves_mpi) && !activity_is_pythons(cost->library) &&
            !out->has_explained[cost->part] &&
            !(out->has_explained_faults && cost->kernel_seconds > cost->seconds.value / 2) &&
            !(cost->part == PART_OPENMP_WAIT && results->openmp->threads))
            find_in_library(results, out, cost);
}

/* The user's function under which most of the time in some functions lies, or NO_ROW. */
static int64_t main_caller(const struct profile *profile, const struct known_library *const *known,
                           const char *name)
{
    const struct call_node *nodes = profile->calls.nodes.items;
    const struct pivot *pivot = &profile->run->pivot;
    double *seconds = memory_new(pivot->functions.count, sizeof *seconds);
    int64_t most = NO_ROW;
    array_each (leaf, &profile->calls.nodes) {
        if (leaf->function == NO_ROW || !known[leaf->function] ||
            !text_equal(known[leaf->function]->name, name))
            continue;
        const struct call_node *node = leaf;
        while (node->function != NO_ROW &&
               (known[node->function] || is_runtime(pivot, node->function)))
            node = &nodes[node->parent];
        if (node->function == NO_ROW)
            continue;
        seconds[node->function] += leaf->own_weight;
        most = most == NO_ROW || seconds[node->function] > seconds[most] ? node->function : most;
    }
    free(seconds);
    return most;
}

static void report_known(const struct results *results, struct diagnosis_output *out,
                         const struct known_library *const *known,
                         const struct function_row *hottest)
{
    const struct profile *profile = results->profile;
    const struct pivot *pivot = &profile->run->pivot;
    const struct known_library *library = known[hottest->id];
    struct saving saving = saving_new(pivot);
    double seconds = 0;
    array_each (location, &pivot->locations) {
        const struct known_library *own = known[location->function];
        if (!own || !text_equal(own->name, library->name))
            continue;
        saving_set(&saving, location->id, own->saved);
        seconds += profile->by_location[location->id].weight;
        out->explained_seconds[location->function] =
            profile->by_function[location->function].weight;
    }
    int64_t caller = main_caller(profile, known, library->name);
    struct finding finding = {"library", .hotspot = hotspot_of(results->hotspots, hottest->id),
                              .cause = library->saved.high > 0 ? "slow-library" : NULL,
                              .cost_seconds = wall_cost(results, seconds),
                              .place.function =
                                  caller == NO_ROW ? NULL : pivot->functions.items[caller].name};
    struct buffer text = {0};
    buffer_printf(&text, "%s of the sampled time is spent in %s, most of all in `%s`",
                  show_share(seconds / profile->totals.weight).text, library->name, hottest->name);
    if (finding.place.function)
        buffer_printf(&text, " under `%s`", finding.place.function);
    buffer_printf(&text, "; %s", library->advice);
    add_evidence(out, &finding, "`%s` lies in `%s`", hottest->name,
                 module_of(pivot, hottest->id)->path);
    if (library->evidence)
        add_evidence(out, &finding, "%s", library->evidence);
    if (seconds >= LEAST_FINDING_SHARE * profile->totals.weight)
        add_saving(out, finding, &text, &saving);
    buffer_free(&text);
    saving_free(&saving);
}

void diagnose_known_libraries(const struct results *results, struct diagnosis_output *out)
{
    const struct profile *profile = results->profile;
    const struct pivot *pivot = &profile->run->pivot;
    const struct known_library **known = memory_new(pivot->functions.count, sizeof *known);
    array_each (function, &pivot->functions)
        known[function->id] = known_library_of(pivot, function->id);
    array_each (hotspot, results->hotspots)
        if (known[hotspot->function->id] && out->explained_seconds[hotspot->function->id] <= 0)
            report_known(results, out, known, hotspot->function);
    free(known);
}
