/* What is missing from a parallel job, rank by rank, and how the job as a whole ended. */
#include <math.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/ranges.h"
#include "base/text.h"
#include "ingest/draft.h"

/* Without the launcher's own status, the job's is that of its first rank to fail. */
static void sum_endings(const struct draft *draft)
{
    struct run *run = draft->run;
    struct ending sum = {.wall_seconds = pivot_recorded_seconds(&run->pivot)};
    int64_t failure_ns = INT64_MAX;
    bool all_ended = run->pivot.ranks.count > 0;
    array_each (rank, &run->pivot.ranks) {
        all_ended &= rank->ended != 0;
        sum.user_seconds += seconds_of(rank->user_ns);
        sum.system_seconds += seconds_of(rank->system_ns);
        if (rank->peak_rss_bytes > sum.peak_rss_bytes)
            sum.peak_rss_bytes = rank->peak_rss_bytes;
        if (rank->ended && rank->exit_code && rank->start_ns + rank->wall_ns < failure_ns) {
            failure_ns = rank->start_ns + rank->wall_ns;
            sum.exit_code = rank->exit_code;
            sum.signal = rank->signal;
        }
    }
    struct ending *ending = &run->manifest.ending;
    if (run->manifest.launch.is_inside) {
        sum.seen = ending->seen || all_ended;
        *ending = sum;
    }
    if (run->manifest.launch.steps) /* a launch in the background may outlive the script */
        ending->wall_seconds = fmax(ending->wall_seconds, sum.wall_seconds);
    ending->user_seconds = sum.user_seconds;
    ending->system_seconds = sum.system_seconds;
    ending->peak_rss_bytes = sum.peak_rss_bytes;
}

/* Whether every node that wrote here wrote all its ranks, so that whole nodes must be missing. */
static bool nodes_are_whole(const struct draft *draft)
{
    struct node {
        const char *key; /* pooled */
        int64_t ranks;
    };
    struct map nodes = MAP_OF(struct node);
    const struct pivot *pivot = &draft->run->pivot;
    array_each (rank, &pivot->ranks)
        ((struct node *)map_add(&nodes, &rank->host, NULL))->ranks++;
    bool whole = true;
    array_each (rank, &pivot->ranks)
        whole &= !rank->host || ((struct node *)map_add(&nodes, &rank->host, NULL))->ranks ==
                                    draft->ranks.items[rank->id].ranks_on_node;
    map_free(&nodes);
    return whole;
}

static void note_missing(const struct draft *draft)
{
    struct run *run = draft->run;
    struct ranges silent = {0}, uncounted = {0}, cut = {0};
    array_each (rank, &run->pivot.ranks) {
        const struct draft_rank *facts = &draft->ranks.items[rank->id];
        if (!rank->host)
            ranges_add(&silent, rank->id);
        else if (!facts->has_agent && rank->ended)
            ranges_add(&uncounted, rank->id);
        else if (!facts->has_end)
            ranges_add(&cut, rank->id);
    }
    if (!run->pivot.ranks.count && run->manifest.ending.seen)
        run_degrade(run, DEGRADED_COUNTING_INCOMPLETE, "no rank left anything");
    if (silent.count)
        run_degrade_with_remedy(run, DEGRADED_COUNTING_INCOMPLETE,
                                draft->growing && !run->manifest.ending.seen
                                    ? "report again once those ranks have started"
                                    : "",
                                "%s left nothing, and no figure counts %s",
                                ranges_phrase(&silent, "rank"), silent.count == 1 ? "it" : "them");
    if (silent.count && !draft->growing && nodes_are_whole(draft))
        run_degrade(run, DEGRADED_DIRECTORY_NOT_SHARED, "whole nodes wrote nothing into '%s'",
                    run->directory.text);
    if (uncounted.count)
        run_degrade(run, DEGRADED_COUNTING_UNAVAILABLE,
                    "only the wall and CPU time of %s are known: %s",
                    ranges_phrase(&uncounted, "rank"),
                    draft->why_uncounted ? draft->why_uncounted : "the agent wrote nothing");
    if (cut.count && run->manifest.ending.seen && run->manifest.launch.steps && draft->growing)
        run_degrade(run, DEGRADED_CHILDREN_OUTLIVED,
                    "a launch was still running when the script had ended");
    else if (cut.count && run->manifest.ending.seen &&
             !run_is_degraded(run, DEGRADED_RECORDING_STOPPED))
        run_degrade(run, DEGRADED_COLLECTOR_DIED,
                    "the agent of %s was killed, and what came after its last write is missing",
                    ranges_phrase(&cut, "rank"));
    ranges_free(&silent);
    ranges_free(&uncounted);
    ranges_free(&cut);
}

static bool runs_mpi(const struct pivot *pivot)
{
    array_each (function, &pivot->functions)
        if (text_matches_any(function->name, "PMPI_* MPIR_* MPID* ompi_*") ||
            text_matches_any(path_base(module_of(pivot, function->id)->path), MPI_LIBRARIES))
            return true;
    return pivot->mpi_ranks.count > 0;
}

/* A program whose calls the layer missed must not pass for one that makes none. */
static void note_unseen_mpi(struct run *run, int64_t largest_world)
{
    const struct pivot *pivot = &run->pivot;
    if (!runs_mpi(pivot) || !run->manifest.ending.seen)
        return;
    bool *counted = memory_new(pivot->ranks.count, sizeof *counted);
    struct ranges unseen = {0};
    array_each (mpi, &pivot->mpi_ranks)
        counted[mpi->rank] = true;
    /* A script may have launched more ranks of a program without MPI. */
    size_t count =
        run->manifest.launch.steps && largest_world ? (size_t)largest_world : pivot->ranks.count;
    array_each (rank, &pivot->ranks)
        if (rank->host && !counted[rank->id] && (size_t)rank->id < count)
            ranges_add(&unseen, rank->id);
    if (unseen.count)
        run_degrade(run, DEGRADED_MPI_UNAVAILABLE,
                    "the job runs MPI, but no call of %s was counted",
                    ranges_phrase(&unseen, "rank"));
    ranges_free(&unseen);
    free(counted);
}

void draft_check_ranks(const struct draft *draft)
{
    sum_endings(draft);
    note_missing(draft);
    note_unseen_mpi(draft->run, draft->largest_world);
}
