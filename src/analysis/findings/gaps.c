#include "analysis/findings/gaps.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/ranges.h"
#include "base/text.h"
#include "base/units.h"

#define LEAST_COUNTABLE_SHARE 0.05
#define LEAST_UNEXPLAINED_SHARE 0.1
#define SHORT_RUN_SECONDS 1
#define THINLY 2
#define WORTH_A_WORD 0.02
#define NOTABLE_WAIT_SECONDS 0.1
#define NOTABLE_SPREAD_SECONDS 1
/* Of the reasons that a run stores with its ceilings, those which a new calibration gives again. */
#define UNMEASURABLE_ROOFS "*no?such?cache *scaled?down?to?the?CPU?quota"

struct gap_list {
    text_list texts;
    struct pool *strings;
};

PRINTF_LIKE(2) static void add_gap(struct gap_list *gaps, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    *array_push(&gaps->texts) = pool_vprintf(gaps->strings, format, args);
    va_end(args);
}

static void state_floor(struct gap_list *gaps, const struct results *results)
{
    double floor = results->profile->run->manifest.thresholds.floor_samples;
    if (!results->hotspots->count)
        add_gap(gaps, "No function has the %.0f samples that a ranking needs: %s%s.", floor,
                results->profile->narrowed ? "the selection has too little CPU time"
                : results->accounting->wall_seconds.value < SHORT_RUN_SECONDS
                    ? "the run is too short"
                    : "the job uses too little CPU time",
                results->accounting->cpu_seconds.value > 0.2 ? ", or its time is spread too thin"
                                                             : "");
    else if (results->hotspots->others.functions)
        add_gap(gaps,
                "%s of the sampled time is in %lld function%s with under %.0f samples (`others`).",
                show_share(results->hotspots->others.share.value).text,
                (long long)results->hotspots->others.functions,
                results->hotspots->others.functions == 1 ? "" : "s", floor);
}

/* One sentence for the user's module with the most time at a resolution below `line`. */
static void state_resolution(struct gap_list *gaps, const struct results *results,
                             const char *resolution, const char *lack)
{
    const struct pivot *pivot = &results->profile->run->pivot;
    const struct hotspot *first = NULL;
    double share = 0;
    array_each (hotspot, results->hotspots) {
        if (text_equal(hotspot->function->resolution, resolution) &&
            !is_runtime(pivot, hotspot->function->id)) {
            first = first ? first : hotspot;
            share += hotspot->share.value;
        }
    }
    if (!first || share < WORTH_A_WORD)
        return;
    bool is_told = false; /* a module's problem is also a degradation */
    array_each (degradation, &results->profile->run->manifest.degradations)
        is_told |= strstr(degradation->reason, first->remedy) != NULL;
    add_gap(gaps, "%s of the sampled time has no %s, most of all in `%s`%s%s.",
            show_share(share).text, lack, first->module, is_told ? "" : ": ",
            is_told ? "" : first->remedy);
}

static void state_sources(struct gap_list *gaps, const struct results *results)
{
    array_each (hotspot, results->hotspots) {
        const char *note = hotspot->source.blocks.count ? hotspot->source.blocks.items->note : NULL;
        if (note && hotspot->share.value >= WORTH_A_WORD &&
            !is_runtime(&results->profile->run->pivot, hotspot->function->id)) {
            add_gap(gaps, "Source of `%s`: %s.", hotspot->label, note);
            return;
        }
    }
}

static void state_unseen_time(struct gap_list *gaps, const struct results *results)
{
    const struct time_share *unsampled = &results->split->parts[PART_UNSAMPLED];
    double system = results->accounting->sampled.system_seconds;
    if (unsampled->share.value >= 2.5 * WORTH_A_WORD &&
        !region_exceeds_sampling(&results->profile->region))
        add_gap(gaps,
                "%s of CPU time has no samples: it went to threads and processes that were "
                "too short or out of the sampler's reach, or samples were lost.",
                show_seconds(unsampled->seconds.value).text);
    bool timer = results->accounting->traits.folds_kernel;
    if (!results->profile->agent.sees_kernel &&
        system >= WORTH_A_WORD * results->accounting->sampled.cpu_seconds.value)
        add_gap(gaps, "%s in the kernel %s.", show_seconds(system).text,
                timer ? "is charged to the code that caused it"
                      : "is in no hotspot; that takes kernel.perf_event_paranoid=1");
    if (results->accounting->follows_tick)
        add_gap(gaps, "Samples were timed by the kernel's tick, as ptrace could not be used or the "
                      "CPUs were too busy, so work that a clock paces may be misjudged.");
}

static void state_waits(struct gap_list *gaps, const struct results *results)
{
    double blocked = 0, unplaced = 0;
    bool has_stacks = false;
    array_each (sample, &results->states->of_kind[STATE_BLOCKED]) {
        double seconds =
            sample->amount *
            results->waits->counted_shares[sample - results->states->of_kind[STATE_BLOCKED].items];
        blocked += seconds;
        unplaced += sample->frame == NO_ROW ? seconds : 0;
        has_stacks |= sample->frame != NO_ROW;
    }
    if (unplaced > blocked / 2 &&
        unplaced >= 2.5 * WORTH_A_WORD * results->accounting->sampled.wall_seconds.value &&
        unplaced >= NOTABLE_WAIT_SECONDS)
        add_gap(gaps, "For %s it is unknown where threads are blocked, as firn %s.",
                show_seconds(unplaced).text,
                has_stacks ? "could read the stacks of only some"
                           : "may not read their memory; that takes leave to use ptrace");
}

/* The function that runs Python's bytecode, whose place Python's frames take once they are read. */
static bool is_evaluator(const struct hotspot *hotspot)
{
    return text_equal(hotspot->function->name, "_PyEval_EvalFrameDefault");
}

/* Where no frames were read at all, a degradation says why. */
static void state_late_python(struct gap_list *gaps, const struct results *results)
{
    const struct run *run = results->profile->run;
    if (run_is_degraded(run, DEGRADED_PYTHON_UNREAD) ||
        run_is_degraded(run, DEGRADED_PYTHON_UNKNOWN))
        return;
    array_each (hotspot, results->hotspots)
        if (is_evaluator(hotspot) && hotspot->share.value >= WORTH_A_WORD)
            add_gap(gaps,
                    "%s of the sampled time is in `%s` in place of lines of Python. A thread has "
                    "those only once firn has stopped it, which takes longer on busy CPUs.",
                    show_share(hotspot->share.value).text, hotspot->label);
}

static void state_cut_stacks(struct gap_list *gaps, const struct results *results)
{
    const struct sample_totals *totals = &results->profile->totals;
    if (totals->cut_stacks > WORTH_A_WORD * totals->stacks)
        add_gap(gaps,
                "%.0f of %.0f call stacks lack their outer callers: they are too deep, or "
                "pass through code without unwinding tables.",
                totals->cut_stacks, totals->stacks);
    if (totals->merged_stacks > WORTH_A_WORD * totals->stacks)
        add_gap(gaps,
                "%.0f of %.0f call stacks were rare, and are shown as the most similar one that "
                "was kept. Each function's own time is unchanged.",
                totals->merged_stacks, totals->stacks);
}

static void state_roofline(struct gap_list *gaps, const struct results *results)
{
    const struct roofline_point *placed = NULL;
    bool computes = false;
    double countable_share = 0;
    array_each (hotspot, results->hotspots) {
        const struct roofline_point *point = &results->roofline->of_hotspot[hotspot->index];
        computes |= point->loop && point->loop->work.arithmetic;
        countable_share += point->is_countable && !is_evaluator(hotspot) ? hotspot->share.value : 0;
        if (!placed && quantity_known(point->achieved))
            placed = point;
    }
    if (countable_share >= LEAST_COUNTABLE_SHARE)
        add_gap(gaps, "%s of the sampled time has no FLOP/s%s.", show_share(countable_share).text,
                results->profile->whole->pivot.episodes.count
                    ? ", as the counted copy did not run in the selection"
                    : "; --count-flops can count them");
    if (placed && placed->counted.method)
        add_gap(gaps, "FLOP/s (~) are scaled from the few percent of the work that ran in a "
                      "counted copy, and bytes are those loaded and stored, not DRAM traffic.");
    else if ((placed || computes) && !results->profile->run->pivot.work_events.count &&
             !results->profile->run->pivot.episodes.count &&
             results->accounting->traits.reads_registers)
        add_gap(gaps,
                "No hardware counter counted FLOPs here. Rates (~) are read from register samples, "
                "and bytes are those loaded and stored, not DRAM traffic.");
    else if (placed && placed->achieved.reason)
        add_gap(gaps, "FLOP/s are estimates: %s.", placed->achieved.reason);
    if (placed && placed->dram_basis && placed->intensity.reason &&
        placed->intensity.reason != placed->achieved.reason)
        add_gap(gaps, "Intensities are estimates: %s.", placed->intensity.reason);
    if (!placed)
        return;
    const struct placement *placement = &placed->placement;
    const char *reason = placement->roofs[placement->level].reason;
    if (!reason)
        reason = placement->roofs[placement->peak].reason;
    if (reason)
        add_gap(gaps, "A roof is estimated or missing: %s.%s", reason,
                text_matches_any(reason, UNMEASURABLE_ROOFS)
                    ? ""
                    : " 'firn calibrate --force' measures it, best on an idle machine.");
}

static bool exceeds_rank_threshold(const struct run *run)
{
    array_each (setting, &run->manifest.settings)
        if (text_equal(setting->key, "sampling.rank_threshold") && setting->value)
            return (double)run->pivot.ranks.count > strtod(setting->value, NULL);
    return false;
}

static void state_ranks(struct gap_list *gaps, const struct results *results)
{
    const struct run *run = results->profile->run;
    struct ranges sampled = {0};
    int64_t reported = 0;
    array_each (rank, results->ranks) {
        reported += rank->is_selected && rank->row->host;
        if (rank->sampled)
            ranges_add(&sampled, rank->row->id);
    }
    if (sampled.count && sampled.count < reported)
        add_gap(gaps,
                "Hotspots and the split of the time cover %s only; the other ranks are counted, "
                "not sampled.",
                ranges_phrase(&sampled, "rank"));
    ranges_free(&sampled);
    int64_t longest_ns = 0, period_ns = results->profile->agent.period_ns;
    array_each (agent, &run->pivot.collectors)
        if (text_equal(agent->sampler, results->profile->agent.sampler) &&
            agent->period_ns > longest_ns)
            longest_ns = agent->period_ns;
    if (run->pivot.ranks.count > 1 && longest_ns > THINLY * period_ns && period_ns)
        add_gap(gaps,
                "Some ranks were sampled at only %.0f Hz, so a function that only they run needs "
                "%s to be ranked.%s",
                1e9 / (double)longest_ns,
                show_seconds(seconds_of(longest_ns) * run->manifest.thresholds.floor_samples).text,
                exceeds_rank_threshold(run)
                    ? " `sampling.rank_threshold` sets how many ranks all sample fully."
                    : "");
    if (results->split->mpi_doubt)
        add_gap(gaps,
                "Waiting may pass for work: %s, as when it runs threads of its own or the program "
                "calls its PMPI_ functions.",
                results->split->mpi_doubt);
    if (run->manifest.launch.steps && run->manifest.launch.held_seconds > NOTABLE_WAIT_SECONDS &&
        !results->profile->narrowed)
        add_gap(gaps,
                "%s of the wall time is firn's own, before launches: it built an adapter for this "
                "MPI or measured the link, and keeps the result for later runs.",
                show_seconds(run->manifest.launch.held_seconds).text);
    if (run_is_parallel(run) || run_is_degraded(run, DEGRADED_LAUNCH_NOT_UNDERSTOOD))
        return;
    array_each (module, &run->pivot.modules) {
        if (text_matches_any(path_base(module->path), LAUNCHER_PROGRAMS)) {
            add_gap(gaps,
                    "The command started `%s` out of firn's sight, so its ranks are not told "
                    "apart, and their MPI calls are not recorded. Start it from a script that "
                    "keeps its environment, or put 'firn run --' right before the launcher.",
                    path_base(module->path));
            return;
        }
    }
}

static void state_sensors(struct gap_list *gaps, const struct results *results)
{
    const struct node_report *nodes = results->nodes;
    text_list notes = {0};
    array_each (row, &results->profile->run->pivot.sensor_notes)
        text_list_add(&notes, nodes->is_telling && *row->note ? row->note : NULL);
    array_each (note, &notes)
        add_gap(gaps, "%c%s.", toupper((unsigned char)**note), *note + 1);
    array_free(&notes);
    if (nodes->is_telling && nodes->card.gpus && !nodes->scope.names_gpus)
        add_gap(gaps,
                "No GPU is known to be the job's, so the figures of GPUs cover all on its nodes.");
    if (nodes->late_gpu_seconds > 0)
        add_gap(gaps,
                "The figures of GPUs, their energy too, lack the first %s of a node, as their "
                "driver took that long to answer.",
                show_seconds(nodes->late_gpu_seconds).text);
    if (nodes->unread_seconds > 0)
        add_gap(gaps,
                "The job card lacks the last %s of a node, as its sensors are read only while its "
                "first rank lives.",
                show_seconds(nodes->unread_seconds).text);
}

static void state_selection(struct gap_list *gaps, const struct results *results)
{
    const struct profile *profile = results->profile;
    const struct region *region = &profile->region;
    if (!profile->narrowed)
        return;
    if (!region->is_requested)
        add_gap(gaps, "Only the time that --delay and --duration left was sampled, and all figures "
                      "are of that. 'firn report --from 0 --to end' gives the counters and MPI "
                      "calls of the whole run.");
    if (profile_is_blurred(profile))
        add_gap(
            gaps,
            "The phase is shorter than the intervals in which samples are kept, and they do not "
            "carry its name. Its hotspots may be those of other phases, so there is no advice.");
    double spread = 0;
    array_each (rank, &profile->run->pivot.ranks)
        spread = fmax(spread, seconds_of(rank->start_ns));
    if ((region->selection.has_from || region->selection.has_to) &&
        spread >= NOTABLE_SPREAD_SECONDS && results->accounting->job_hosts > 1)
        add_gap(gaps,
                "The ranks were launched up to %s apart by their nodes' clocks. If those clocks "
                "disagree, the range is shifted by as much on some ranks.",
                show_seconds(spread).text);
    if (profile->narrowed->lacks_mpi_calls)
        add_gap(gaps, "This run does not tell when each MPI call was made, so only each rank's "
                      "time in MPI is known for a part of it; a new run tells.");
    if (profile->narrowed->lacks_work)
        add_gap(gaps, "This run does not tell when and where FLOPs were counted, so a function "
                      "that also ran outside the selection has no FLOP/s; a new run tells.");
    if (region->limits_time && results->mpi->matrix.count && profile->narrowed->prorated_calls > 0)
        add_gap(gaps, "In a range of time, each call site's traffic is shared among its peers as "
                      "in the whole run.");
    if (region->selection.ranks && results->nodes->is_telling)
        add_gap(gaps, "The sensors' figures are of the selected ranks' whole nodes.");
}

/* Returns whether --delay and --duration have left any of the region to the sampler. */
static bool state_sampled_time(struct gap_list *gaps, const struct profile *profile)
{
    const struct region *region = &profile->region;
    if (!region_exceeds_sampling(region))
        return true;
    if (seconds_of(region->sampled_from_ns) >= pivot_recorded_seconds(&profile->whole->pivot)) {
        add_gap(gaps, "The job ended within --delay, so nothing was sampled.");
        return false;
    }
    bool has_samples = profile->totals.samples > 0;
    add_gap(gaps, "With --delay and --duration, only the time %s was sampled. %s.",
            describe_times(region->sampled_from_ns, region->sampled_to_ns, profile->whole).text,
            has_samples ? "Hotspots, costs and the advice on them are of that time alone"
                        : "The selection lies outside it");
    return has_samples;
}

static void state_timeline(struct gap_list *gaps, const struct results *results)
{
    const struct gpu_report *gpu = results->gpu;
    int64_t skew_ns = 0, devices = 0, unmatched = 0, sizeless = 0;
    array_each (rank, &gpu->ranks) {
        skew_ns = llabs(rank->rank->offset_ns) > skew_ns ? llabs(rank->rank->offset_ns) : skew_ns;
        devices = rank->devices > devices ? rank->devices : devices;
    }
    array_each (summary, &gpu->collectives) {
        unmatched += quantity_known(summary->wait) ? 0 : summary->count;
        sizeless += isnan(summary->bytes) ? summary->count : 0;
    }
    if (gpu->collectives.count && (int64_t)gpu->trace.ranks.count < gpu->trace.world_size)
        add_gap(gaps,
                "Only %zu of %" PRId64
                " ranks %s a timeline, so the waiting for the others counts as transfer.",
                gpu->trace.ranks.count, gpu->trace.world_size,
                gpu->trace.ranks.count == 1 ? "has" : "have");
    else if (unmatched)
        add_gap(gaps,
                "%" PRId64 " of the ranks' collectives could not be paired with another rank's, "
                "so the waiting there counts as transfer.",
                unmatched);
    if (sizeless && results->profile->run->manifest.imported)
        add_gap(gaps,
                "Size and bandwidth are unknown for %" PRId64
                " of the collectives; profile with `record_shapes=True`.",
                sizeless);
    if (skew_ns)
        add_gap(gaps,
                "The ranks' clocks differ by up to %s, and are aligned by the ends of their "
                "collectives.",
                show_seconds(seconds_of(skew_ns)).text);
    if (gpu->mean.idle[IDLE_QUEUED] > LEAST_UNEXPLAINED_SHARE * gpu->mean.span)
        add_gap(gaps,
                "For %s the GPU seems idle though its next work is launched. It may run what the "
                "timeline lacks, such as the kernels of a CUDA graph or of another process.",
                show_seconds(gpu->mean.idle[IDLE_QUEUED]).text);
    if (devices > 1)
        add_gap(gaps,
                "A rank uses %" PRId64 " GPUs, and counts as idle only while all of them are.",
                devices);
}

static void state_import(struct gap_list *gaps, const struct results *results)
{
    const struct pivot *pivot = &results->profile->run->pivot;
    const struct gpu_trace *trace = &results->gpu->trace;
    bool has_python = false;
    int64_t left_out_ns = 0;
    array_each (name, &pivot->activity_names)
        has_python |= text_equal(name->kind, activity_kind_names[ACTIVITY_PYTHON]);
    array_each (source, &pivot->activity_traces)
        left_out_ns = source->left_out_ns > left_out_ns ? source->left_out_ns : left_out_ns;
    if (left_out_ns)
        add_gap(gaps,
                "The traces are of several cycles of the profiler, and the %s between them are "
                "left out.",
                show_seconds(seconds_of(left_out_ns)).text);
    if (!results->gpu->ranks.count)
        add_gap(gaps, "No kernel or operator runs in %s.",
                results->profile->narrowed ? "the selection" : "these traces");
    else if (!trace->has_device)
        add_gap(gaps, "The traces have no work of a GPU, so operators stand for kernels.");
    double longest = 0;
    array_each (rank, &results->gpu->ranks)
        longest = fmax(longest, rank->times.span);
    if (longest > 0 &&
        longest < (1 - LEAST_UNEXPLAINED_SHARE) * results->accounting->wall_seconds.value)
        add_gap(gaps,
                "The span covers only %s of the host's %s, as it reaches from the first work to "
                "the last.",
                show_seconds(longest).text,
                show_seconds(results->accounting->wall_seconds.value).text);
    if (!has_python)
        add_gap(gaps,
                "The traces have no lines of Python; profile with `with_stack=True` for those.");
    add_gap(gaps, "PyTorch's profiler slows the host%s, so the job may idle less without it.",
            has_python ? ", most of all with `with_stack=True`" : "");
}

static void state_all(struct gap_list *gaps, const struct results *results)
{
    state_timeline(gaps, results);
    if (results->profile->run->manifest.imported) {
        state_import(gaps, results);
        return;
    }
    state_selection(gaps, results);
    state_ranks(gaps, results);
    state_sensors(gaps, results);
    if (!state_sampled_time(gaps, results->profile))
        return;
    if (!quantity_known(results->accounting->sampled_seconds)) {
        add_gap(gaps, "Where the CPU time went is unknown, since nothing was sampled.");
        return;
    }
    state_waits(gaps, results);
    state_floor(gaps, results);
    if (!results->hotspots->count && results->accounting->cpu_seconds.value < 0.1)
        return;
    state_resolution(gaps, results, RESOLUTION_UNRESOLVED, "name");
    state_resolution(gaps, results, RESOLUTION_SYMBOL, "source lines");
    state_resolution(gaps, results, RESOLUTION_FUNCTION, "source lines");
    state_sources(gaps, results);
    state_late_python(gaps, results);
    state_roofline(gaps, results);
    state_unseen_time(gaps, results);
    state_cut_stacks(gaps, results);
}

text_list gaps_of(const struct results *results, struct pool *strings)
{
    struct gap_list gaps = {.strings = strings};
    state_all(&gaps, results);
    return gaps.texts;
}
