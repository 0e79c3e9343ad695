#include "ingest/ingest.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/ranges.h"
#include "base/units.h"
#include "ingest/draft.h"

#define SURELY_SAMPLED_PERIODS 50
#define NOTABLE_UNSAMPLED_NS (250 * NS_PER_MS)
#define STRAY_SAMPLES 3 /* of a wrapper that starts the real program */

static bool has_end(const struct draft *draft)
{
    return draft->ranks.count && draft->ranks.items->has_end;
}

/* Notes that recording stopped early. On a full disk, the manifest could not be updated to say
 * so. */
static void note_full_disk(struct run *run)
{
    int cause = journal_stop_cause(run_collect_directory(run).text);
    if (cause && !run_is_degraded(run, DEGRADED_RECORDING_STOPPED))
        run_degrade(run, DEGRADED_RECORDING_STOPPED,
                    "the run could not be written (%s), and what came after that is missing",
                    strerror(cause));
}

static void note_early_end(const struct draft *draft)
{
    struct run *run = draft->run;
    struct shown recorded = show_seconds(pivot_recorded_seconds(&run->pivot));
    bool explained = run_is_degraded(run, DEGRADED_COLLECTOR_DIED) ||
                     run_is_degraded(run, DEGRADED_SAMPLING_UNAVAILABLE);
    if (run_is_degraded(run, DEGRADED_RECORDING_STOPPED))
        return;
    if (!run->manifest.ending.seen)
        run_degrade_with_remedy(
            run, DEGRADED_RUN_INCOMPLETE,
            draft->growing         ? "report again once the job has ended"
            : run_is_attached(run) ? "end 'firn attach' with Ctrl-C or --duration"
                                   : "",
            "%s; this covers its first %s",
            draft->growing ? "the run is still going" : "the run was cut short", recorded.text);
    else if (!run_is_parallel(run) && !has_end(draft) && !explained && !draft->growing)
        run_degrade(run, DEGRADED_RUN_DAMAGED, "the journal is sound for its first %s only",
                    recorded.text);
}

static void note_losses(const struct draft *draft)
{
    struct run *run = draft->run;
    double sampled_ns = 0;
    array_each (rank, &draft->ranks)
        sampled_ns += rank->sampled_ns;
    double lost_share = pivot_lost_share(&run->pivot, sampled_ns / NS_PER_S);
    if (lost_share > run->manifest.thresholds.lost)
        run_degrade(run, DEGRADED_SAMPLES_LOST, "%s of the samples were dropped or throttled",
                    show_share(lost_share).text);
}

static bool samples_throughout(const struct collector_row *agent)
{
    return sampler_traits(agent->sampler).takes_samples && !agent->from_ns && !agent->until_ns;
}

/* The timer saw a process, but could not reach the one that did the work. */
static bool missed_the_work(const struct run *run)
{
    struct collector_row agent = pivot_sampling_agent(&run->pivot);
    return sampler_traits(agent.sampler).folds_kernel && samples_throughout(&agent) &&
           run->manifest.ending.user_seconds > SURELY_SAMPLED_PERIODS * seconds_of(agent.period_ns);
}

static void note_processes(const struct draft *draft)
{
    double samples = 0;
    array_each (rank, &draft->ranks)
        samples += rank->samples;
    bool is_missed = missed_the_work(draft->run);
    if (samples > (is_missed ? STRAY_SAMPLES : 0)) /* a static program has started a dynamic one */
        run_forget_degradation(draft->run, DEGRADED_SAMPLING_UNAVAILABLE);
    else if (has_end(draft) && (!draft->saw_processes || is_missed) &&
             !run_is_degraded(draft->run, DEGRADED_SAMPLING_UNAVAILABLE) &&
             !run_is_degraded(draft->run, DEGRADED_SAMPLING_INCOMPLETE))
        run_degrade(
            draft->run, DEGRADED_SAMPLING_UNAVAILABLE,
            "no process could be sampled: the timer does not reach a program that is set-user-ID, "
            "32-bit, under a debugger or not dumpable; without ptrace, nor one that is static, "
            "in a user namespace or started without firn's variables");
    if (draft->outlived > 0)
        run_degrade(draft->run, DEGRADED_CHILDREN_OUTLIVED,
                    "%lld %s still running when the command ended, and no longer measured (%s)",
                    (long long)draft->outlived,
                    draft->outlived == 1 ? "process was" : "processes were", draft->outlived_names);
}

/* Rank by rank, as one that is missed would vanish in the sum of many. */
static void note_unsampled_time(const struct draft *draft)
{
    struct run *run = draft->run;
    const struct pivot *pivot = &run->pivot;
    if (run_is_degraded(run, DEGRADED_SAMPLING_UNAVAILABLE) ||
        run_is_degraded(run, DEGRADED_SAMPLES_LOST) || run_is_degraded(run, DEGRADED_RUN_DAMAGED) ||
        run_is_degraded(run, DEGRADED_SAMPLING_INCOMPLETE))
        return;
    double *sampled_ns = memory_new(pivot->ranks.count, sizeof *sampled_ns), least = 1;
    struct ranges missed = {0};
    array_each (rank, &pivot->ranks)
        sampled_ns[rank->id] = draft->ranks.items[rank->id].sampled_ns;
    array_each (agent, &pivot->collectors) {
        const struct rank_row *rank = &pivot->ranks.items[agent->rank];
        bool sees_all = agent->sees_kernel || sampler_traits(agent->sampler).folds_kernel;
        double cpu_ns = (double)(rank->user_ns + (sees_all ? rank->system_ns : 0));
        double share = sampled_ns[rank->id] / cpu_ns;
        if (!samples_throughout(agent) || !draft->ranks.items[rank->id].has_end ||
            share >= run->manifest.thresholds.coverage ||
            cpu_ns - sampled_ns[rank->id] < NOTABLE_UNSAMPLED_NS)
            continue;
        ranges_add(&missed, rank->id);
        least = share < least ? share : least;
        sampled_ns[rank->id] = cpu_ns; /* a rank that was restarted has several agents */
    }
    if (missed.count)
        run_degrade(
            run, DEGRADED_SAMPLING_INCOMPLETE,
            "samples cover only %s of the CPU time of %s; the rest ran in processes that were "
            "too short, in threads that block all the time, or out of the sampler's reach",
            show_share(least).text,
            run_is_parallel(run) ? ranges_phrase(&missed, "rank") : "the command");
    ranges_free(&missed);
    free(sampled_ns);
}

bool ingest_run(struct run *run, const struct ingest_options *options)
{
    struct draft draft = {.run = run,
                          .options = options,
                          .locations = MAP_OF(struct draft_location),
                          .python_functions = MAP_OF(struct draft_python_function),
                          .gpu = gpu_journals_new()};
    draft_read_journals(&draft);
    draft_align_ranks(&draft);
    draft_read_sensors(&draft);
    pivot_add_sensed_phases(&run->pivot, &run->strings);
    draft_read_traces(&draft);
    draft_restore_tail_calls(&draft);
    draft_attribute(&draft);
    draft_find_packages(&draft);
    draft_note_unread_python(&draft);
    gpu_journals_finish(&draft.gpu, run);
    note_full_disk(run);
    if (run_is_parallel(run))
        draft_check_ranks(&draft);
    note_early_end(&draft);
    note_losses(&draft);
    note_processes(&draft);
    note_unsampled_time(&draft);
    if (options->sources && options->opens_files)
        draft_extract_sources(&draft);

    map_each (struct draft_location, location, &draft.locations)
        array_free(&location->place.scopes);
    map_free(&draft.locations);
    map_free(&draft.python_functions);
    array_free(&draft.modules);
    array_free(&draft.pairs);
    array_free(&draft.pair_words);
    array_free(&draft.ranks);
    /* A launcher may not have started its ranks yet. */
    bool awaits_ranks = !run->pivot.ranks.count && !run->manifest.ending.seen;
    return draft.growing || awaits_ranks;
}
