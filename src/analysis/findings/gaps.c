/* "What this report does not say": each gap with its size, and a remedy where there is one. */
#include <ctype.h>
#include <inttypes.h>

#include "analysis/steps.h"
#include "base/ranges.h"
#include "base/text.h"
#include "base/units.h"

#define WORTH_A_WORD 0.02

PRINTF_LIKE(2) static void add_gap(struct analysis *analysis, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    *array_push(&analysis->gaps) = pool_vprintf(&analysis->strings, format, args);
    va_end(args);
}

static void state_floor(struct analysis *analysis)
{
    double floor = analysis->run->manifest.thresholds.floor_samples;
    if (!analysis->hotspots.count)
        add_gap(analysis,
                "No function has the %.0f samples that a ranking needs: the run is too short%s.",
                floor, analysis->cpu_seconds.value > 0.2 ? ", or its time is spread too thin" : "");
    else if (analysis->others.functions)
        add_gap(analysis, "`others` (%s) is %lld function%s under the floor of %.0f samples.",
                show_share(analysis->others.share.value).text,
                (long long)analysis->others.functions, analysis->others.functions == 1 ? "" : "s",
                floor);
}

/* One sentence for the user's module with the most time at a resolution below `line`. */
static void state_resolution(struct analysis *analysis, const char *resolution, const char *lack)
{
    const struct pivot *pivot = &analysis->run->pivot;
    const struct hotspot *first = NULL;
    double share = 0;
    array_each (hotspot, &analysis->hotspots) {
        if (text_equal(hotspot->function->resolution, resolution) &&
            !is_runtime(pivot, hotspot->function->id)) {
            first = first ? first : hotspot;
            share += hotspot->share.value;
        }
    }
    if (first && share >= WORTH_A_WORD)
        add_gap(analysis, "%s of the sampled time has no %s, most of all in `%s`: %s.",
                show_share(share).text, lack, first->module, first->remedy);
}

static void state_sources(struct analysis *analysis)
{
    array_each (hotspot, &analysis->hotspots) {
        const char *note = hotspot->source.count ? hotspot->source.items->note : NULL;
        if (note && hotspot->share.value >= WORTH_A_WORD &&
            !is_runtime(&analysis->run->pivot, hotspot->function->id)) {
            add_gap(analysis, "Source of `%s`: %s.", hotspot->label, note);
            return;
        }
    }
}

static void state_unseen_time(struct analysis *analysis)
{
    const struct time_share *unsampled = &analysis->split[PART_UNSAMPLED];
    double system = analysis->sampled.system_seconds;
    if (unsampled->share.value >= 2.5 * WORTH_A_WORD)
        add_gap(analysis,
                "%s of CPU time has no samples: it went to threads and processes that were "
                "too short or out of the sampler's reach, or samples were lost.",
                show_seconds(unsampled->seconds.value).text);
    bool timer = text_equal(analysis->sampler, "timer");
    if (!analysis->totals.agent.sees_kernel &&
        system >= WORTH_A_WORD * analysis->sampled.cpu_seconds.value)
        add_gap(analysis, "%s in the kernel %s.", show_seconds(system).text,
                timer ? "is charged to the code that caused it"
                      : "has no samples and no callers; that takes kernel.perf_event_paranoid=1");
    if (samples_follow_tick(analysis))
        add_gap(analysis,
                "Samples were timed by the kernel's tick, as ptrace was refused or the CPUs "
                "were too busy, so work that a clock paces may be misjudged.");
}

static void state_cut_stacks(struct analysis *analysis)
{
    const struct pivot_totals *totals = &analysis->totals;
    if (totals->cut_stacks > WORTH_A_WORD * totals->stacks)
        add_gap(analysis,
                "%.0f of %.0f call stacks lack their outer callers: they are too deep, or "
                "pass through code without unwinding tables.",
                totals->cut_stacks, totals->stacks);
    if (totals->merged_stacks > WORTH_A_WORD * totals->stacks)
        add_gap(analysis,
                "%.0f of %.0f call stacks were rare, and are shown as the most similar one that "
                "was kept. Each function's own time is unchanged.",
                totals->merged_stacks, totals->stacks);
}

static void state_roofline(struct analysis *analysis)
{
    const struct hotspot *placed = NULL;
    bool computes = false;
    array_each (hotspot, &analysis->hotspots) {
        computes |= hotspot->loop && hotspot->loop->work.arithmetic;
        if (!placed && quantity_known(hotspot->achieved))
            placed = hotspot;
    }
    if (placed && placed->counted.method)
        add_gap(analysis, "FLOP/s (~) are scaled from the few percent of the work that ran in a "
                          "counted copy, and bytes are those loaded and stored, not DRAM traffic.");
    else if ((placed || computes) && !analysis->run->pivot.work_events.count &&
             !analysis->run->pivot.episodes.count && !text_equal(analysis->sampler, "timer"))
        add_gap(analysis,
                "No hardware counter counted FLOPs here. Rates (~) are read from register samples, "
                "and bytes are those loaded and stored, not DRAM traffic.");
    else if (placed && placed->achieved.reason)
        add_gap(analysis, "FLOP/s are estimates: %s.", placed->achieved.reason);
    if (placed && placed->dram_basis && placed->intensity.reason &&
        placed->intensity.reason != placed->achieved.reason)
        add_gap(analysis, "Intensities are estimates: %s.", placed->intensity.reason);
    if (!placed)
        return;
    const struct placement *placement = &placed->placement;
    const char *reason = placement->roofs[placement->level].reason;
    if (!reason)
        reason = placement->roofs[placement->peak].reason;
    if (reason)
        add_gap(analysis,
                "A roof is estimated or missing: %s. 'firn calibrate --force' measures it, best on "
                "an idle machine.",
                reason);
}

static void state_ranks(struct analysis *analysis)
{
    const struct run *run = analysis->run;
    struct ranges sampled = {0};
    int64_t reported = 0;
    array_each (rank, &analysis->ranks) {
        reported += rank->row->host != NULL;
        if (rank->sampled)
            ranges_add(&sampled, rank->row->id);
    }
    if (sampled.count && sampled.count < reported)
        add_gap(
            analysis,
            "Hotspots and the split of the time cover %s only; the other %" PRId64
            " are counted, not sampled. `sampling.rank_threshold` sets how many ranks all sample.",
            ranges_phrase(&sampled, "rank"), reported - sampled.count);
    ranges_free(&sampled);
    if (analysis->mpi_doubt)
        add_gap(analysis,
                "Waiting may pass for work: %s, as when it runs threads of its own or the program "
                "calls functions newer than MPI 3.0.",
                analysis->mpi_doubt);
    if (run_is_parallel(run) || run_is_degraded(run, DEGRADED_LAUNCH_NOT_UNDERSTOOD))
        return;
    array_each (module, &run->pivot.modules) {
        if (text_matches_any(path_base(module->path),
                             "orterun prterun mpirun mpiexec* hydra_pmi_proxy srun")) {
            add_gap(analysis,
                    "The command started `%s` itself, so its ranks are not told apart; put 'firn "
                    "run --' right before the launcher.",
                    path_base(module->path));
            return;
        }
    }
}

static void state_sensors(struct analysis *analysis)
{
    const struct node_report *nodes = &analysis->nodes;
    text_list notes = {0};
    array_each (row, &analysis->run->pivot.sensor_notes)
        text_list_add(&notes, nodes->is_telling && *row->note ? row->note : NULL);
    array_each (note, &notes)
        add_gap(analysis, "%c%s.", toupper((unsigned char)**note), *note + 1);
    array_free(&notes);
    if (nodes->is_telling && nodes->card.gpus && !nodes->scope.names_gpus)
        add_gap(analysis,
                "No GPU is known to be the job's, so the figures of GPUs cover all on its nodes.");
    if (nodes->late_gpu_seconds > 0)
        add_gap(analysis,
                "The figures of GPUs, their energy too, lack the first %s of a node, as their "
                "driver took that long to answer.",
                show_seconds(nodes->late_gpu_seconds).text);
    if (nodes->unread_seconds > 0)
        add_gap(analysis,
                "The job card lacks the last %s of a node, as its sensors are read only while its "
                "first rank lives.",
                show_seconds(nodes->unread_seconds).text);
}

void analyse_gaps(struct analysis *analysis)
{
    state_ranks(analysis);
    state_sensors(analysis);
    if (!quantity_known(analysis->sampled_seconds)) {
        add_gap(analysis, "Where the CPU time went is unknown, since nothing was sampled.");
        return;
    }
    state_floor(analysis);
    if (!analysis->hotspots.count && analysis->cpu_seconds.value < 0.1)
        return;
    state_resolution(analysis, RESOLUTION_UNRESOLVED, "name");
    state_resolution(analysis, RESOLUTION_SYMBOL, "source lines");
    state_resolution(analysis, RESOLUTION_FUNCTION, "source lines");
    state_sources(analysis);
    state_roofline(analysis);
    state_unseen_time(analysis);
    state_cut_stacks(analysis);
}
