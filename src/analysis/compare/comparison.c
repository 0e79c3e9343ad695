#include "analysis/compare/comparison.h"

#include <math.h>

#include "analysis/compare/parts.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"

#define LEAST_GATED_SHARE 0.05 /* a smaller hotspot, such as the kernel, moves with the load */
#define LEAST_KERNEL_SECONDS 0.05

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

/* Returns false if the runs have no samples that can be compared. */
static bool compare_profiles(struct run_comparison *comparison)
{
    const struct analysis *const runs[SIDES] = {comparison->sides[BASE].measured,
                                                comparison->sides[NEW].measured};
    if (!runs[BASE] || !runs[NEW] || !are_sampled_alike(comparison) ||
        !(runs[BASE]->profile.totals.weight > 0 && runs[NEW]->profile.totals.weight > 0))
        return false;
    comparison->costs = compare_costs(runs, &comparison->strings);
    comparison->calls = overlay_call_trees(runs, &comparison->strings);
    return true;
}

static const char *describe_costs(struct run_comparison *comparison)
{
    const char *text = describe_cost_changes(&comparison->costs, has_cured_any(&comparison->advice),
                                             &comparison->strings);
    return with_waits(comparison, with_unsampled_kernel(comparison, text));
}

static struct advice_outcome judge_advice(struct run_comparison *comparison)
{
    const double *times = comparison->totals.items->values;
    double own_times[SIDES], divisor = divisor_of(comparison->sides, BASE);
    leave_out_preemption(comparison, own_times);
    return advice_outcome_of(comparison->sides, &comparison->costs,
                             (times[BASE] - times[NEW]) * divisor,
                             (own_times[BASE] - own_times[NEW]) * divisor, &comparison->strings);
}

/* Most runs of one program have the same name. */
static const char *name_of(const struct run_comparison *comparison, int side)
{
    const struct run *const *runs = comparison->runs;
    return text_equal(runs[BASE]->manifest.name, runs[NEW]->manifest.name)
               ? runs[side]->directory.text
               : runs[side]->manifest.name;
}

static const char *describe_change(struct run_comparison *comparison)
{
    const struct side *sides = comparison->sides;
    const double *times = comparison->totals.items->values;
    struct buffer text = {0};
    buffer_printf(&text, "The base, `%s`%s, takes %s, and the new run, `%s`%s, %s: %s.",
                  name_of(comparison, BASE), sides[BASE].measured ? "" : " (simulated)",
                  show_seconds(times[BASE]).text, name_of(comparison, NEW),
                  sides[NEW].measured ? "" : " (simulated)", show_seconds(times[NEW]).text,
                  show_change(change_of(times)).text);
    if (goes_by_steps(comparison->sides))
        buffer_add_text(&text, " Times are for one step, and gains for all of the base's.");
    double own_times[SIDES];
    if (leave_out_preemption(comparison, own_times))
        buffer_printf(&text, " Without the time lost to other jobs, the change is about %s.",
                      show_change(change_of(own_times)).text);
    return pool_take(&comparison->strings, &text);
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
    }
    list_differences(comparison);
    bool has_costs = compare_profiles(comparison);
    add_warnings(comparison);
    const double *times = comparison->totals.items->values;
    comparison->scaling = scaling_of(comparison->sides, times, &comparison->strings);
    if (comparison->scaling.ranks[BASE] == comparison->scaling.ranks[NEW] &&
        advises_other_workers(base.measured))
        comparison->scaling.text = NULL;
    comparison->text = describe_change(comparison);
    if (base.measured && new.measured && !comparison->scaling.text && !find_failure(comparison))
        comparison->advice = judge_advice(comparison);
    if (has_costs)
        comparison->costs_text = describe_costs(comparison);
}

const char *find_failure(struct run_comparison *comparison)
{
    for (int side = SIDES; side-- > 0;) {
        const struct run *run = comparison->runs[side];
        const char *which = side_name(side);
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
