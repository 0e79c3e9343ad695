#include "analysis/gains/function.h"

#include <math.h>
#include <string.h>

#include "analysis/profile/runtimes.h"
#include "base/memory.h"
#include "base/text.h"
#include "symbols/demangle.h"

/* A function's OpenMP regions are a part of it. */
static bool is_named(const char *whole, const char *name)
{
    size_t length = strlen(whole), wanted = strlen(name);
    if (text_ends_with(whole, REGION_SUFFIX) && !text_ends_with(name, REGION_SUFFIX))
        length -= strlen(REGION_SUFFIX);
    if (length < wanted || strncmp(whole + length - wanted, name, wanted) != 0)
        return false;
    return length == wanted || (length > wanted + 2 && whole[length - wanted - 1] == ':');
}

static const char *nearest_name(const struct profile *profile, const char *name)
{
    const char *nearest = NULL;
    array_each (function, &profile->hot_functions) {
        const char *other = profile->run->pivot.functions.items[*function].name;
        if (!is_runtime(&profile->run->pivot, *function) &&
            (!nearest || text_distance(other, name) < text_distance(nearest, name)))
            nearest = other;
    }
    return nearest;
}

/* A library's code may have other names than its entries, or none. Returns whether any is called.
 */
static bool add_imported(double *of_function, const struct pivot *pivot,
                         const struct states *states, const char *name)
{
    struct {
        double called, all;
    } *seconds = memory_new(pivot->functions.count, sizeof *seconds);
    bool is_called = false;
    array_each (sample, &states->on_cpu) {
        int64_t site = context_of(states, sample).site,
                function = function_at(pivot, sample->location);
        if (site == NO_ROW || site == sample->location)
            continue;
        seconds[function].all += sample->amount;
        if (text_equal(pivot->locations.items[site].callee, name))
            seconds[function].called += sample->amount;
    }
    for (size_t i = 0; i < pivot->functions.count; i++) {
        if (seconds[i].called <= 0)
            continue;
        of_function[i] = fmax(of_function[i], seconds[i].called / seconds[i].all);
        is_called = true;
    }
    free(seconds);
    return is_called;
}

double *function_shares(const struct profile *profile, const struct states *states,
                        const char *name, struct error *err)
{
    if (text_matches_any(name, "MPI_* PMPI_*")) {
        error_set(err,
                  "the time in '%s' follows from the network and the other ranks; change those, as "
                  "with --latency or --bandwidth",
                  name);
        return NULL;
    }
    const struct pivot *pivot = &profile->run->pivot;
    bool *is_meant = memory_new(pivot->functions.count, sizeof *is_meant), is_found = false;
    array_each (function, &pivot->functions)
        is_found |= is_meant[function->id] =
            is_named(function->name, name) || text_equal(function->signature, name);
    double *of_function = profile_shares_under(profile, is_meant),
           *shares = memory_new(pivot->locations.count, sizeof *shares);
    is_found |= add_imported(of_function, pivot, states, name);
    /* The time in MPI is the replay's to work out. */
    array_each (location, &pivot->locations)
        if (is_meant[location->function] || !is_inside_mpi(module_of(pivot, location->function)))
            shares[location->id] =
                is_meant[location->function] ? 1 : fmin(1, of_function[location->function]);
    array_each (scope, &pivot->scopes) {
        if (scope->depth && is_named(scope->name, name)) {
            shares[scope->location] = 1;
            is_found = true;
        }
    }
    free(of_function);
    free(is_meant);
    if (is_found)
        return shares;
    free(shares);
    const char *nearest = nearest_name(profile, name);
    error_set(err,
              "no sample of '%s' has met a function '%s'; 'firn report' lists those it has%s%s%s",
              profile->run->directory.text, name, nearest ? ", such as '" : "",
              nearest ? nearest : "", nearest ? "'" : "");
    return NULL;
}
