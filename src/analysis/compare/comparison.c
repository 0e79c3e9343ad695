#include "analysis/compare/comparison.h"

#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"

#define LEAST_GATED_SHARE 0.05 /* a smaller hotspot, such as the kernel, moves with the load */
#define LEAST_KERNEL_SECONDS 0.05
#define LEAST_PREEMPTED_SHARE 0.05
#define LEAST_PREEMPTED_SECONDS 0.05
#define MOST_COLLECTIVES 100

/* Sets one run's value of a named row; a new row starts at `absent` for both runs. Values of one
 * name add up, such as those of collectives whose sizes print alike. */
static void put(difference_list *list, int side, const char *name, enum unit unit, double value,
                double absent)
{
    struct difference *found = NULL;
    array_each (difference, list)
        found = text_equal(difference->name, name) ? difference : found;
    if (!found)
        *(found = array_push(list)) = (struct difference){name, unit, {absent, absent}};
    found->values[side] = isnan(found->values[side]) ? value : found->values[side] + value;
}

/* The most that a rank of an import has; 0 for any other run. */
static double steps_of(const struct analysis *analysis)
{
    bool is_whole_import =
        analysis && analysis->run->manifest.imported && !analysis->profile.region.limits_time;
    return is_whole_import ? (double)analysis->gpu.trace.steps : 0;
}

static bool goes_by_steps(const struct run_comparison *comparison)
{
    return steps_of(comparison->sides[BASE].measured) > 0 &&
           steps_of(comparison->sides[NEW].measured) > 0;
}

/* Imports may have different numbers of steps, so all their times are then divided by that. */
static double divisor_of(const struct run_comparison *comparison, int side)
{
    return goes_by_steps(comparison) ? steps_of(comparison->sides[side].measured) : 1;
}

/* A simulation has no start-up, so it is held against the time within MPI_Init and MPI_Finalize, or
 * against that which it has replayed. */
static void put_time(struct run_comparison *comparison, int side)
{
    if (goes_by_steps(comparison)) {
        put(&comparison->totals, side, "time of a step", UNIT_SECONDS,
            seconds_of(comparison->sides[side].measured->gpu.trace.length_ns) /
                divisor_of(comparison, side),
            NAN);
        return;
    }
    const struct analysis *measured = comparison->sides[side].measured;
    bool both_measured = comparison->sides[BASE].measured && comparison->sides[NEW].measured;
    double seconds = !measured              ? comparison->sides[side].simulated->last_node_seconds
                     : both_measured        ? measured->accounting.wall_seconds.value
                     : measured->trace.text ? measured->trace.span_seconds
                     : measured->gpu.ranks.count && !measured->profile.narrowed
                         ? seconds_of(measured->gpu.trace.length_ns)
                     : measured->mpi.text ? measured->balance.span_seconds.value
                                          : measured->accounting.wall_seconds.value;
    put(&comparison->totals, side, both_measured ? "wall time" : "time", UNIT_SECONDS, seconds,
        NAN);
}

static void put_rank(struct run_comparison *comparison, int side, int64_t rank, double seconds)
{
    while (comparison->ranks.count <= (size_t)rank) {
        const char *name = pool_printf(&comparison->strings, "rank %zu", comparison->ranks.count);
        *array_push(&comparison->ranks) = (struct difference){name, UNIT_SECONDS, {NAN, NAN}};
    }
    comparison->ranks.items[rank].values[side] = seconds;
}

static void put_collectives(struct run_comparison *comparison, int side, const timing_list *timings)
{
    for (size_t i = 0; i < timings->count && i < MOST_COLLECTIVES; i++) {
        const struct collective_row *row = &timings->items[i].sample;
        put(&comparison->collectives, side,
            pool_printf(&comparison->strings, "%s, %s, %" PRId64 " ranks", row->type,
                        show_bytes((double)row->bytes).text, row->members),
            UNIT_SECONDS, timing_seconds(&timings->items[i]), NAN);
    }
}

/* System time by the kernel's accounting, which needs no samples. For a part of a run it is derived
 * from the samples, so it is NaN if they fold the kernel's time into user code. */
static double kernel_seconds(const struct analysis *analysis)
{
    bool is_known =
        analysis->run->manifest.ending.seen && !analysis->run->manifest.imported &&
        !(analysis->profile.region.limits_time && analysis->accounting.traits.folds_kernel);
    return is_known ? analysis->run->manifest.ending.system_seconds : NAN;
}

/* The wall time that other jobs have cost it. */
static double preempted_seconds(const struct analysis *analysis)
{
    return analysis && analysis->states.are_known
               ? analysis->neighbours.behind[TAKER_OTHERS].held_seconds
               : NAN;
}

static bool was_preempted(const struct analysis *analysis)
{
    return analysis && preempted_seconds(analysis) >=
                           fmax(LEAST_PREEMPTED_SECONDS,
                                LEAST_PREEMPTED_SHARE * analysis->accounting.wall_seconds.value);
}

/* Returns whether that makes a difference. */
static bool leave_out_preemption(const struct run_comparison *comparison, double times[SIDES])
{
    const struct side *sides = comparison->sides;
    bool matters = was_preempted(sides[BASE].measured) || was_preempted(sides[NEW].measured);
    for (int side = 0; side < SIDES; side++)
        times[side] = comparison->totals.items->values[side] -
                      (matters ? fmax(0, preempted_seconds(sides[side].measured)) : 0);
    return matters;
}

static void put_timeline(struct run_comparison *comparison, int side, const struct gpu_report *gpu)
{
    const struct analysis *other = comparison->sides[!side].measured;
    double divisor = divisor_of(comparison, side),
           absent = other && other->gpu.ranks.count ? 0 : NAN;
    const struct {
        const char *name;
        double seconds;
    } parts[] = {{"timeline: compute", compute_seconds(&gpu->mean)},
                 {"timeline: exposed communication", exposed_communication_seconds(&gpu->mean)},
                 {"timeline: exposed copies", gpu->mean.in_state[GPU_COPYING]},
                 {"timeline: idle", gpu->mean.in_state[GPU_IDLE]}};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        put(&comparison->totals, side, parts[i].name, UNIT_SECONDS, parts[i].seconds / divisor,
            NAN);
    array_each (kernel, &gpu->kernels)
        put(&comparison->kernels, side, kernel->meaning->label, UNIT_SECONDS,
            kernel->seconds / (double)gpu->ranks.count / divisor, absent);
    array_each (summary, &gpu->collectives)
        put(&comparison->collectives, side,
            pool_printf(&comparison->strings, "%s, %s, %" PRId64 " ranks", summary->first->name,
                        isnan(summary->bytes) ? "of unknown size" : show_bytes(summary->bytes).text,
                        summary->first->size),
            UNIT_SECONDS, summary->transfer.value / divisor, NAN);
}

static void put_measured(struct run_comparison *comparison, int side,
                         const struct analysis *analysis)
{
    difference_list *totals = &comparison->totals;
    double in_mpi = 0, ranks = 0;
    put(totals, side, "CPU time", UNIT_SECONDS, analysis->accounting.cpu_seconds.value, NAN);
    put(totals, side, "kernel time", UNIT_SECONDS, kernel_seconds(analysis), NAN);
    if (was_preempted(analysis) || was_preempted(comparison->sides[!side].measured))
        put(totals, side, "lost to other jobs", UNIT_SECONDS, preempted_seconds(analysis), NAN);
    put(totals, side, "energy", UNIT_JOULES, analysis->nodes.energy.value, NAN);
    const struct ending *ending = &analysis->run->manifest.ending;
    put(totals, side, "peak memory", UNIT_BYTES,
        ending->seen && ending->peak_rss_bytes ? (double)ending->peak_rss_bytes : NAN, NAN);
    array_each (rank, &analysis->ranks) {
        if (analysis->ranks.count > 1 && rank->is_selected)
            put_rank(comparison, side, rank->row->id,
                     rank->useful_seconds.value / divisor_of(comparison, side));
        in_mpi += quantity_or_zero(rank->mpi_seconds);
        ranks += quantity_known(rank->mpi_seconds);
    }
    put(totals, side, "communication, mean of ranks", UNIT_SECONDS, in_mpi / ranks, NAN);
    put(totals, side, "busiest rank over the mean", UNIT_COUNT, analysis->balance.imbalance.value,
        NAN);
    const struct analysis *other = comparison->sides[!side].measured;
    array_each (function, &analysis->mpi.functions)
        put(&comparison->mpi, side, function->function, UNIT_SECONDS, function->seconds.value,
            other && other->mpi.text ? 0 : NAN);
    put_collectives(comparison, side, &analysis->trace.collectives);
    if (analysis->gpu.ranks.count)
        put_timeline(comparison, side, &analysis->gpu);
}

static void put_simulated(struct run_comparison *comparison, int side,
                          const struct sim_analysis *analysis)
{
    const struct pivot *pivot = &analysis->run->pivot;
    double waiting = 0, computing = 0, most = 0, ranks = (double)pivot->sim_ranks.count;
    array_each (rank, &pivot->sim_ranks) {
        double seconds = seconds_of(rank->computing_ns);
        put_rank(comparison, side, rank->id, seconds);
        waiting += seconds_of(rank->last_node_ns) - seconds;
        computing += seconds;
        most = fmax(most, seconds);
    }
    put(&comparison->totals, side, "communication, mean of ranks", UNIT_SECONDS, waiting / ranks,
        NAN);
    put(&comparison->totals, side, "busiest rank over the mean", UNIT_COUNT,
        most * ranks / computing, NAN);
    put(&comparison->totals, side, "compute on the critical path", UNIT_SECONDS,
        analysis->computing.value, NAN);
    put(&comparison->totals, side, "exposed communication", UNIT_SECONDS,
        analysis->communicating.value, NAN);
    put_collectives(comparison, side, &analysis->timings);
}

static int by_falling_change(const void *a_pointer, const void *b_pointer)
{
    const struct difference *a = a_pointer, *b = b_pointer;
    int order =
        COMPARE(fabs(b->values[NEW] - b->values[BASE]), fabs(a->values[NEW] - a->values[BASE]));
    return order ? order : strverscmp(a->name, b->name);
}

/* Drops the rows that one of the runs lacks, except the first `always` rows. */
static void keep_common(difference_list *list, size_t always)
{
    size_t kept = always;
    for (size_t i = always; i < list->count; i++)
        if (!isnan(list->items[i].values[BASE] + list->items[i].values[NEW]))
            list->items[kept++] = list->items[i];
    list->count = kept;
}

PRINTF_LIKE(2) static void warn(struct run_comparison *comparison, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    *array_push(&comparison->warnings) = pool_vprintf(&comparison->strings, format, args);
    va_end(args);
}

static void warn_if_unlike(struct run_comparison *comparison, const char *what, const char *base,
                           const char *new)
{
    if (!text_equal(base, new))
        warn(comparison, "The %s differ: `%.300s` and `%.300s`.", what, base, new);
}

static struct path command_of(const struct run *run)
{
    struct buffer line = {0};
    array_each (word, &run->manifest.command) {
        buffer_add_text(&line, line.size ? " " : "");
        text_add_shell_word(&line, *word);
    }
    struct path text = path_of("%s", buffer_text(&line));
    buffer_free(&line);
    return text;
}

static struct path machine_of(const struct run *run)
{
    const struct machine *machine = &run->manifest.machine;
    return path_of("%s, %" PRId64 " of %" PRId64 " CPUs",
                   machine->cpu_name ? machine->cpu_name : "an unknown CPU",
                   machine->allowed_threads, machine->threads);
}

static const char *gpu_of(const struct run *run)
{
    const struct activity_trace_row *first = run->pivot.activity_traces.items;
    return first && first->gpu ? first->gpu : "none that is named";
}

static bool has_ended_well(const struct side *side, const struct run *run)
{
    if (side->simulated)
        return text_equal(side->simulated->row->outcome, SIMULATION_ENDED);
    /* A launcher may exit with 0 although a rank failed. Under a process limit, a rank's end may go
     * unrecorded. */
    array_each (rank, &run->pivot.ranks)
        if (rank->exit_code || (!rank->ended && !run->manifest.imported &&
                                !run_is_degraded(run, DEGRADED_PROCESS_LIMIT)))
            return false;
    return side->measured && side->measured->accounting.is_complete &&
           !run->manifest.ending.exit_code;
}

static void add_warnings(struct run_comparison *comparison)
{
    const struct run *const *runs = comparison->runs;
    const struct side *sides = comparison->sides;
    size_t ranks[SIDES];
    for (int side = 0; side < SIDES; side++) {
        const char *which = side == BASE ? "base" : "new";
        ranks[side] = sides[side].measured && runs[side]->manifest.imported
                          ? (size_t)sides[side].measured->gpu.trace.world_size
                          : runs[side]->pivot.ranks.count + runs[side]->pivot.sim_ranks.count;
        if (!has_ended_well(&sides[side], runs[side]))
            warn(comparison,
                 "The %s run failed or did not come to its end, so it may have done less.", which);
        if (run_is_attached(runs[side]))
            warn(comparison,
                 "The %s run was attached, so its times tell how long firn watched, and not how "
                 "long the work takes.",
                 which);
        if (was_preempted(sides[side].measured))
            warn(comparison,
                 "The %s run waited about %s for CPUs that other jobs had, so its wall time says "
                 "little.",
                 which, show_seconds(preempted_seconds(sides[side].measured)).text);
        if (sides[side].simulated && sides[side].simulated->doubts.count)
            warn(comparison, "The %s run is doubtful: %s.", which, sides[side].simulated->doubt);
        if (sides[side].measured && sides[!side].simulated && !sides[side].measured->mpi.text &&
            !sides[side].measured->gpu.ranks.count)
            warn(
                comparison,
                "The %s run has no MPI calls, so its wall time is held against the simulated time.",
                which);
    }
    if (ranks[BASE] != ranks[NEW])
        warn(comparison, "The numbers of ranks differ: %zu and %zu.", ranks[BASE], ranks[NEW]);
    if (sides[BASE].simulated && sides[NEW].simulated)
        warn_if_unlike(comparison, "traces", sides[BASE].simulated->row->traces,
                       sides[NEW].simulated->row->traces);
    if (!sides[BASE].measured || !sides[NEW].measured)
        return;
    if (runs[BASE]->manifest.imported || runs[NEW]->manifest.imported) {
        warn_if_unlike(comparison, "GPUs", gpu_of(runs[BASE]), gpu_of(runs[NEW]));
        return;
    }
    warn_if_unlike(comparison, "commands", command_of(runs[BASE]).text, command_of(runs[NEW]).text);
    warn_if_unlike(comparison, "machines", machine_of(runs[BASE]).text, machine_of(runs[NEW]).text);
    warn_if_unlike(comparison, "samplers", sides[BASE].measured->accounting.sampler,
                   sides[NEW].measured->accounting.sampler);
}

static const char *describe_run(struct run_comparison *comparison, int side)
{
    const struct run *run = comparison->runs[side];
    const struct analysis *measured = comparison->sides[side].measured;
    struct buffer text = {0};
    buffer_printf(&text, "%s: `%s`, %s %.19sZ", side == BASE ? "Base" : "New", run->directory.text,
                  !measured                ? "simulated"
                  : run->manifest.imported ? "imported"
                                           : "started",
                  run->manifest.started);
    if (measured && run->manifest.provenance.commit)
        buffer_printf(&text, " at commit %.10s", run->manifest.provenance.commit);
    if (measured)
        buffer_printf(&text, " as `%.100s`", command_of(run).text);
    if (measured && measured->profile.region.text)
        buffer_printf(&text, "; only %s", measured->profile.region.text);
    buffer_add_byte(&text, '.');
    return pool_take(&comparison->strings, &text);
}

/* Where the samples leave the kernel out, its time may be the largest change of all. */
static const char *with_unsampled_kernel(struct run_comparison *comparison, const char *text)
{
    double seconds[SIDES];
    for (int side = 0; side < SIDES; side++) {
        const struct analysis *analysis = comparison->sides[side].measured;
        bool is_sampled =
            analysis->profile.agent.sees_kernel || analysis->accounting.traits.folds_kernel;
        seconds[side] = is_sampled ? NAN : kernel_seconds(analysis);
    }
    const struct cost_change *first = comparison->costs.items;
    double least =
        fmax(LEAST_GATED_SHARE * comparison->sides[BASE].measured->accounting.cpu_seconds.value +
                 LEAST_KERNEL_SECONDS,
             first ? fabs(first->seconds[NEW] - first->seconds[BASE]) : 0);
    if (!(fabs(seconds[NEW] - seconds[BASE]) > least))
        return text;
    return pool_printf(&comparison->strings,
                       "The time in the kernel changes most, from %s to %s; each run's report "
                       "tells which calls and page faults cause it. Outside the kernel: %s",
                       show_seconds(seconds[BASE]).text, show_seconds(seconds[NEW]).text, text);
}

/* Hotspots have no blocked time, so the largest change in waiting is told beside them. */
static const char *with_waits(struct run_comparison *comparison, const char *text)
{
    const double least_share = 0.1; /* of the base's wall time */
    const struct analysis *base = comparison->sides[BASE].measured,
                          *new = comparison->sides[NEW].measured;
    const struct time_share *before = NULL, *after = NULL;
    double most = fmax(LEAST_KERNEL_SECONDS, least_share * base->accounting.wall_seconds.value);
    const enum time_part parts[] = {PART_LOCK, PART_OPENMP_WAIT, PART_IO, PART_OFF_CPU};
    for (size_t i = 0; i < COUNT_OF(parts) && base->states.are_known && new->states.are_known;
         i++) {
        const struct time_share *a = &base->split.parts[parts[i]], *b = &new->split.parts[parts[i]];
        if (fabs(b->seconds.value - a->seconds.value) > most) {
            most = fabs(b->seconds.value - a->seconds.value);
            before = a;
            after = b;
        }
    }
    return before ? pool_printf(&comparison->strings,
                                "%s Of the threads' time, \"%s\" goes from %s to %s.", text,
                                before->label, show_seconds(before->seconds.value).text,
                                show_seconds(after->seconds.value).text)
                  : text;
}

/* Returns whether --delay and --duration have left the same time of both runs to the sampler. */
static bool are_sampled_alike(struct run_comparison *comparison)
{
    struct path times[SIDES];
    bool is_partial = false;
    for (int side = 0; side < SIDES; side++) {
        const struct profile *profile = &comparison->sides[side].measured->profile;
        const struct region *region = &profile->region;
        is_partial |= region_exceeds_sampling(region);
        times[side] =
            region_exceeds_sampling(region)
                ? describe_times(region->sampled_from_ns, region->sampled_to_ns, profile->whole)
                : path_of("throughout");
    }
    bool are_alike = text_equal(times[BASE].text, times[NEW].text);
    if (is_partial && are_alike)
        warn(comparison, "Both runs were sampled only %s, so their costs are of that time alone.",
             times[BASE].text);
    else if (is_partial)
        warn(comparison,
             "The base was sampled %s and the new run %s, so their costs are not compared; --from "
             "and --to choose a time that both have.",
             times[BASE].text, times[NEW].text);
    return are_alike;
}

static void compare_profiles(struct run_comparison *comparison)
{
    const struct analysis *const runs[SIDES] = {comparison->sides[BASE].measured,
                                                comparison->sides[NEW].measured};
    if (!runs[BASE] || !runs[NEW] || !are_sampled_alike(comparison) ||
        !(runs[BASE]->profile.totals.weight > 0 && runs[NEW]->profile.totals.weight > 0))
        return;
    comparison->costs = compare_costs(runs, &comparison->strings);
    comparison->calls = overlay_call_trees(runs, &comparison->strings);
    comparison->costs_text = with_waits(
        comparison, with_unsampled_kernel(comparison, describe_cost_changes(&comparison->costs,
                                                                            &comparison->strings)));
}

/* Most runs of one program have the same name. */
static const char *name_of(const struct run_comparison *comparison, int side)
{
    const struct run *const *runs = comparison->runs;
    return text_equal(runs[BASE]->manifest.name, runs[NEW]->manifest.name)
               ? runs[side]->directory.text
               : runs[side]->manifest.name;
}

/* Following such advice changes the number of threads, but is no study of scaling. */
static bool advises_other_workers(const struct analysis *analysis)
{
    for (size_t i = 0; analysis && i < analysis->findings.count; i++)
        if (text_equal(analysis->findings.items[i].cause, "input-stall") ||
            text_equal(analysis->findings.items[i].cause, "gil-contention"))
            return true;
    return false;
}

void compare_runs(struct run_comparison *comparison, struct side base, struct side new)
{
    *comparison = (struct run_comparison){{base, new}, .calls = MAP_OF(struct changed_call)};
    for (int side = 0; side < SIDES; side++) {
        struct side own = comparison->sides[side];
        comparison->runs[side] = own.measured ? own.measured->run : own.simulated->run;
        comparison->run_texts[side] = describe_run(comparison, side);
        put_time(comparison, side);
        if (own.measured)
            put_measured(comparison, side, own.measured);
        else
            put_simulated(comparison, side, own.simulated);
    }
    keep_common(&comparison->totals, 1);
    difference_list *lists[] = {&comparison->ranks, &comparison->mpi, &comparison->collectives,
                                &comparison->kernels};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        keep_common(lists[i], 0);
        array_sort(lists[i], by_falling_change);
    }
    compare_profiles(comparison);
    add_warnings(comparison);
    const double *times = comparison->totals.items->values;
    comparison->scaling = scaling_of(comparison->sides, times, &comparison->strings);
    if (comparison->scaling.ranks[BASE] == comparison->scaling.ranks[NEW] &&
        advises_other_workers(base.measured))
        comparison->scaling.text = NULL;
    comparison->text = pool_printf(
        &comparison->strings, "The base, `%s`%s, takes %s, and the new run, `%s`%s, %s: %s.",
        name_of(comparison, BASE), base.measured ? "" : " (simulated)",
        show_seconds(times[BASE]).text, name_of(comparison, NEW),
        new.measured ? "" : " (simulated)", show_seconds(times[NEW]).text,
        show_change(change_of(times)).text);
    if (goes_by_steps(comparison))
        comparison->text = pool_printf(
            &comparison->strings, "%s Times are for one step, and gains for all of the base's.",
            comparison->text);
    double own_times[SIDES];
    if (leave_out_preemption(comparison, own_times))
        comparison->text = pool_printf(
            &comparison->strings, "%s Without the time lost to other jobs, the change is about %s.",
            comparison->text, show_change(change_of(own_times)).text);
    if (base.measured && new.measured && !comparison->scaling.text && !find_failure(comparison))
        comparison->advice = advice_outcome_of(
            base.measured, new.measured, (times[BASE] - times[NEW]) * divisor_of(comparison, BASE),
            &comparison->strings);
}

const char *find_failure(struct run_comparison *comparison)
{
    for (int side = SIDES; side-- > 0;) {
        const struct run *run = comparison->runs[side];
        const char *which = side == BASE ? "base" : "new";
        if (run->manifest.ending.exit_code)
            return pool_printf(&comparison->strings, "the %s run failed with status %d", which,
                               (int)run->manifest.ending.exit_code);
        if (!has_ended_well(&comparison->sides[side], run))
            return pool_printf(&comparison->strings,
                               "the %s run did not come to its end, or is not recorded whole",
                               which);
    }
    return NULL;
}

/* A machine that is slower all over changes no share. */
const char *find_regression(struct run_comparison *comparison, double percent)
{
    const struct difference *time = comparison->totals.items;
    double times[SIDES];
    bool was_disturbed = leave_out_preemption(comparison, times);
    array_each (cost, &comparison->costs)
        if (!(was_disturbed && cost->is_waiting) && cost->time_changed && cost->share_changed &&
            cost->shares[NEW] > cost->shares[BASE] && cost->samples[BASE] > 0 &&
            cost->shares[NEW] >= LEAST_GATED_SHARE && 100 * change_of(cost->seconds) > percent)
            return pool_printf(&comparison->strings, "the time %s %s has changed by %s",
                               cost->activity ? "spent" : "of", cost->label,
                               show_change(change_of(cost->seconds)).text);
    const char *proviso = was_disturbed ? ", less what other jobs took," : "";
    return 100 * change_of(times) > percent
               ? pool_printf(&comparison->strings, "the %s%s has changed by %s", time->name,
                             proviso, show_change(change_of(times)).text)
               : NULL;
}

void run_comparison_free(struct run_comparison *comparison)
{
    array_free(&comparison->advice.findings);
    array_free(&comparison->totals);
    array_free(&comparison->ranks);
    array_free(&comparison->mpi);
    array_free(&comparison->collectives);
    array_free(&comparison->kernels);
    array_free(&comparison->costs);
    array_free(&comparison->warnings);
    map_free(&comparison->calls);
    pool_free(&comparison->strings);
}
