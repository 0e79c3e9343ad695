#include "job/rebuild.h"

#include "analysis/profile/profile.h"
#include "base/memory.h"
#include "base/text.h"
#include "ingest/ingest.h"
#include "job/installed.h"
#include "run/directory.h"

void note_missing_page(struct run *run)
{
    if (path_exists(installed_path(FILE_PAGE).text))
        run_forget_degradation(run, DEGRADED_REPORT_UNAVAILABLE);
    else
        run_degrade(run, DEGRADED_REPORT_UNAVAILABLE,
                    "this firn was built without the report page");
}

/* Returns whether the run is still being recorded. */
static bool ingest(struct run *run, const struct settings *settings, bool opens_files, pid_t holder)
{
    static const enum degradation_kind found_anew[] = {
        DEGRADED_MODULE_CHANGED, DEGRADED_DEBUG_INFO_UNREADABLE, DEGRADED_RUN_INCOMPLETE,
        DEGRADED_COUNTING_INCOMPLETE, DEGRADED_COUNTING_UNAVAILABLE};
    for (size_t i = 0; i < COUNT_OF(found_anew); i++)
        run_forget_degradation(run, found_anew[i]);
    const struct provenance *provenance = &run->manifest.provenance;
    bool same_tree = provenance->repository && run_is_native(run);
    struct source_search search = {
        .directory = provenance->directory ? provenance->directory : "",
        .repository = same_tree ? provenance->repository : settings->repository,
        .rules = settings->source_map.items,
        .rule_count = settings->source_map.count,
    };
    return ingest_run(run, &(struct ingest_options){
                               .opens_files = opens_files,
                               .holder = holder,
                               .sources = run->manifest.keeps_source ? &search : NULL,
                           });
}

void run_build(struct run *run, const struct settings *settings, pid_t holder)
{
    struct error err;
    ingest(run, settings, true, holder);
    if (run_save(run, &err) < 0)
        run_degrade(run, DEGRADED_RECORDING_STOPPED, "%s", err.text);
}

/* How much the names tell: samples, weighted by their resolution. */
static double naming_score(const struct pivot *pivot)
{
    static const char *const rising[] = {RESOLUTION_UNRESOLVED, RESOLUTION_SYMBOL,
                                         RESOLUTION_FUNCTION, RESOLUTION_LINE};
    struct sample_sum *sums = profile_by_function(pivot);
    double score = 0;
    array_each (function, &pivot->functions)
        score +=
            sums[function->id].samples * text_find(function->resolution, rising, COUNT_OF(rising));
    free(sums);
    return score;
}

static bool loses_something(const struct pivot *stored, const struct pivot *fresh)
{
    return fresh->samples.count < stored->samples.count ||
           fresh->points.count < stored->points.count ||
           fresh->traced_calls.count < stored->traced_calls.count ||
           fresh->activities.count < stored->activities.count ||
           fresh->sensor_points.count < stored->sensor_points.count ||
           fresh->extracts.count < stored->extracts.count ||
           naming_score(fresh) < naming_score(stored);
}

/* Keeps the pivot that the run has, and returns false, if a new one would tell less. */
static bool build_again(struct run *run, const struct settings *settings, bool opens_files)
{
    struct pivot stored = run->pivot;
    struct manifest before = {0};
    array_each (degradation, &run->manifest.degradations)
        *array_push(&before.degradations) = *degradation;

    run->pivot = (struct pivot){0};
    bool recording = ingest(run, settings, opens_files, 0);

    bool worse = loses_something(&stored, &run->pivot);
    struct error ignored; /* a read-only run can still be reported */
    if (worse) {
        SWAP(run->pivot, stored);
        SWAP(run->manifest.degradations, before.degradations);
    } else if (opens_files && !recording && !run_is_degraded(run, DEGRADED_RUN_DAMAGED)) {
        run_save(run, &ignored);
    }
    pivot_free(&stored);
    manifest_free(&before);
    return !worse;
}

int run_load(struct run *run, const char *directory, const struct settings *settings,
             enum naming naming, struct error *err)
{
    bool resolve = naming == NAMING_AGAIN;
    if (run_open(run, directory, err) < 0)
        return -1;
    if (run->manifest.simulated)
        return naming == NAMING_NONE
                   ? error_set(
                         err,
                         "'%s' is a simulation, and this needs a measured run; see 'firn report'",
                         directory)
                   : run_load_pivot(run, err);
    if (run->manifest.imported) {
        if (!run->manifest.tables.count)
            return error_set(err, "the import into '%s' did not finish; import the traces again",
                             directory);
        return run_load_pivot(run, err);
    }
    struct error damage = {""};
    bool loaded = run->manifest.tables.count && run_load_pivot(run, &damage) == 0;
    bool native = run_is_native(run);
    /* Locks do not reach across nodes everywhere, so a run without an ending may have grown. */
    if (loaded && !resolve && (run->manifest.ending.seen || !native))
        return 0;
    if (damage.text[0])
        run_degrade(run, DEGRADED_RUN_DAMAGED, "%s; this report is built from the journal instead",
                    damage.text);
    if (!build_again(run, settings, resolve || (native && naming != NAMING_NONE)) && resolve)
        return error_set(err,
                         "the files here name less of '%s' than it holds already, so it is left "
                         "as it is; drop --resolve, or put back the binaries and sources that ran",
                         directory);
    return 0;
}
