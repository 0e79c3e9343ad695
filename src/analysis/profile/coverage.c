/* How long the run took, and how much of that the samples saw. */
#include <math.h>
#include <string.h>

#include "analysis/steps.h"
#include "base/clock.h"
#include "base/map.h"
#include "base/text.h"
#include "base/units.h"

#define TOLERATED_LATE_SHARE 0.1
#define ACCOUNTING_NOISE \
    0.03 /* the start and the exit of a process, and ticks that fall by chance */

static struct pivot_totals pivot_totals(const struct pivot *pivot)
{
    struct pivot_totals totals = {0};
    double squares = 0;
    array_each (sample, &pivot->samples) {
        totals.samples += (double)sample->count;
        totals.sampled_seconds += seconds_of(sample->weight);
        squares += sample->count ? pow(seconds_of(sample->weight), 2) / (double)sample->count : 0;
    }
    /* Kish's formula. */
    totals.effective_samples =
        squares > 0 ? fmin(round(pow(totals.sampled_seconds, 2) / squares), totals.samples)
                    : totals.samples;
    array_each (stack, &pivot->stacks) {
        totals.stacks += (double)stack->count;
        totals.cut_stacks += stack->cut ? (double)stack->count : 0;
        totals.merged_stacks += (double)stack->merged;
    }
    double lost_seconds = 0;
    array_each (bucket, &pivot->buckets) {
        totals.lost_samples += (double)bucket->lost_samples;
        totals.lost_stacks += (double)bucket->lost_stacks;
        totals.late_samples += (double)bucket->late_samples;
        totals.recorded_seconds = fmax(totals.recorded_seconds, seconds_of(bucket->end_ns));
        lost_seconds += seconds_of(bucket->throttled_ns);
    }
    array_each (rank, &pivot->ranks)
        totals.recorded_seconds =
            fmax(totals.recorded_seconds, seconds_of(rank->start_ns + rank->wall_ns));
    array_each (collector, &pivot->collectors)
        if (!text_equal(collector->sampler, SAMPLER_NONE) &&
            (!totals.agent.sampler || (!totals.agent.interrupt_ns && collector->interrupt_ns)))
            totals.agent = *collector;
    lost_seconds += totals.lost_samples * seconds_of(totals.agent.period_ns);
    if (lost_seconds > 0)
        totals.lost_share = lost_seconds / (lost_seconds + totals.sampled_seconds);
    return totals;
}

bool samples_follow_tick(const struct analysis *analysis)
{
    return analysis->totals.late_samples > TOLERATED_LATE_SHARE * analysis->totals.samples;
}

struct quantity sampled_seconds(const struct analysis *analysis, const char *name, double seconds)
{
    return quantity_from(name, seconds, UNIT_SECONDS, analysis->sampled_seconds);
}

struct quantity sampled_share(const struct analysis *analysis, struct quantity seconds)
{
    return quantity_ratio("share", UNIT_RATIO, seconds, analysis->sampled_seconds);
}

static void list_ranks(struct analysis *analysis)
{
    const struct pivot *pivot = &analysis->run->pivot;
    struct host {
        const char *key; /* pooled */
        bool sampled;
    };
    struct map hosts = MAP_OF(struct host);
    array_each (row, &pivot->ranks)
        array_push(&analysis->ranks)->row = row;
    array_each (collector, &pivot->collectors)
        analysis->ranks.items[collector->rank].sampled |=
            !text_equal(collector->sampler, SAMPLER_NONE);
    array_each (rank, &analysis->ranks) {
        const char *name = pool_add(&analysis->strings, rank->row->host);
        struct host *host = name ? map_add(&hosts, &name, NULL) : &(struct host){0};
        analysis->sampled.hosts += rank->sampled && !host->sampled;
        analysis->sampled.ranks += rank->sampled;
        host->sampled |= rank->sampled;
    }
    analysis->hosts = (int64_t)hosts.count;
    map_free(&hosts);
}

/* With no rank sampled, the split of the time is that of all. */
static void account_for_sampled_ranks(struct analysis *analysis)
{
    struct sampled_accounts *sampled = &analysis->sampled;
    sampled->wall_seconds = analysis->wall_seconds;
    sampled->cpu_seconds = analysis->cpu_seconds;
    sampled->system_seconds = analysis->run->manifest.ending.system_seconds;
    if (!run_is_parallel(analysis->run))
        return;
    sampled->wall_seconds.value = sampled->cpu_seconds.value = sampled->system_seconds = 0;
    array_each (rank, &analysis->ranks) {
        if (rank->sampled || sampled->ranks == 0) {
            sampled->wall_seconds.value += seconds_of(rank->row->wall_ns);
            sampled->cpu_seconds.value += seconds_of(rank->row->user_ns + rank->row->system_ns);
            sampled->system_seconds += seconds_of(rank->row->system_ns);
        }
    }
}

static void measure_durations(struct analysis *analysis)
{
    const struct ending *ending = &analysis->run->manifest.ending;
    analysis->wall_seconds = quantity_measured(
        "wall_seconds", ending->seen ? ending->wall_seconds : analysis->totals.recorded_seconds,
        UNIT_SECONDS);
    analysis->cpu_seconds = quantity_measured(
        "cpu_seconds", ending->user_seconds + ending->system_seconds, UNIT_SECONDS);
    if (!ending->seen)
        analysis->wall_seconds =
            quantity_doubt(analysis->wall_seconds, "the run's end was not recorded");
    account_for_sampled_ranks(analysis);

    struct quantity *accounted = &analysis->sampled.cpu_seconds;
    double unaccounted = analysis->totals.sampled_seconds - accounted->value;
    const char *doubt = analysis->wall_seconds.reason;
    if (!doubt && unaccounted > accounted->value * 0.05 + 0.05)
        doubt = "the kernel's accounting leaves out children that were not waited for";
    if (doubt) {
        accounted->value += fmax(0, unaccounted);
        analysis->cpu_seconds.value += fmax(0, unaccounted);
        *accounted = quantity_doubt(*accounted, doubt);
        analysis->cpu_seconds = quantity_doubt(analysis->cpu_seconds, doubt);
    }
    if (!ending->seen && analysis->cpu_seconds.value <= 0)
        analysis->cpu_seconds = quantity_unavailable(
            "cpu_seconds", UNIT_SECONDS, "the run was cut short before any was recorded");
}

/* The CPU time in which this sampler could have taken a sample. */
static double visible_seconds(const struct analysis *analysis)
{
    bool user_only = text_equal(analysis->sampler, "perf") && !analysis->totals.agent.sees_kernel;
    return analysis->sampled.cpu_seconds.value - (user_only ? analysis->sampled.system_seconds : 0);
}

double unsampled_share(const struct analysis *analysis)
{
    double seen = analysis->totals.sampled_seconds / visible_seconds(analysis);
    return fmax(analysis->totals.lost_share, seen >= 0 ? 1 - seen - ACCOUNTING_NOISE : 0);
}

static const char *sampling_doubt(struct analysis *analysis)
{
    const struct thresholds *thresholds = &analysis->run->manifest.thresholds;
    double seen = analysis->totals.sampled_seconds / visible_seconds(analysis);
    if (analysis->totals.lost_share > thresholds->lost)
        return pool_printf(&analysis->strings, "%s of the samples were lost",
                           show_share(analysis->totals.lost_share).text);
    if (seen >= 0 && seen < thresholds->coverage)
        return pool_printf(&analysis->strings, "samples cover only %s of the CPU time",
                           show_share(seen).text);
    if (run_is_degraded(analysis->run, DEGRADED_SAMPLING_INCOMPLETE))
        return "a part of the application was out of the sampler's reach";
    if (samples_follow_tick(analysis))
        return pool_printf(
            &analysis->strings, "%s of the samples were timed by the kernel's tick",
            show_share(analysis->totals.late_samples / analysis->totals.samples).text);
    return NULL;
}

static void measure_sampling(struct analysis *analysis)
{
    const char *name = "sampled_seconds";
    struct quantity sampled =
        text_equal(analysis->sampler, SAMPLER_NONE)
            ? quantity_unavailable(name, UNIT_SECONDS, "nothing was sampled")
            : quantity_measured(name, analysis->totals.sampled_seconds, UNIT_SECONDS);
    analysis->coverage = quantity_from(
        "coverage", fmin(1, sampled.value / fmax(analysis->sampled.cpu_seconds.value, 1e-9)),
        UNIT_RATIO, sampled, analysis->sampled.cpu_seconds);
    analysis->sampled_seconds = quantity_doubt(sampled, sampling_doubt(analysis));
}

static double allocated_cpus(const struct analysis *analysis)
{
    return machine_cpus(&analysis->run->manifest.machine) * fmax(1, (double)analysis->hosts);
}

static const char *describe_outcome(struct analysis *analysis)
{
    const struct manifest *manifest = &analysis->run->manifest;
    const struct ending *ending = &manifest->ending;
    struct buffer text = {0};
    const char *at_least = ending->seen ? "" : "at least ";
    if (run_is_parallel(analysis->run) && analysis->ranks.count)
        buffer_printf(&text, "%zu rank%s on %d node%s, ", analysis->ranks.count,
                      analysis->ranks.count == 1 ? "" : "s", (int)analysis->hosts,
                      analysis->hosts == 1 ? "" : "s");
    if (!quantity_known(analysis->cpu_seconds))
        buffer_add_text(&text, "its times were not recorded");
    else
        buffer_printf(&text, "%s%s wall, %s CPU", at_least,
                      show_seconds(analysis->wall_seconds.value).text,
                      show_seconds(analysis->cpu_seconds.value).text);
    if (quantity_known(analysis->utilisation))
        buffer_printf(&text, " (%.0f%% of the %.4g allocated CPU%s)",
                      analysis->utilisation.value * 100, allocated_cpus(analysis),
                      allocated_cpus(analysis) == 1 ? "" : "s");
    if (ending->seen && ending->signal)
        buffer_printf(&text, ", ended by signal %d (%s)", (int)ending->signal,
                      strsignal((int)ending->signal));
    else if (ending->seen)
        buffer_printf(&text, ", exit code %d", (int)ending->exit_code);
    return pool_take(&analysis->strings, &text);
}

static const char *describe_coverage(struct analysis *analysis)
{
    const struct pivot_totals *totals = &analysis->totals;
    if (!quantity_known(analysis->sampled_seconds))
        return quantity_known(analysis->cpu_seconds)
                   ? "Nothing was sampled: the times above are the kernel's accounting."
                   : "No samples were recorded.";
    struct buffer text = {0};
    buffer_printf(
        &text, "Samples: %.0f (%s, %.0f Hz), which cover %s of the CPU time%s; call stacks: %.0f",
        totals->samples, analysis->sampler, 1e9 / fmax(1, (double)totals->agent.period_ns),
        show_share(analysis->coverage.value).text,
        analysis->sampled.ranks < (double)analysis->ranks.count ? " of the sampled ranks" : "",
        totals->stacks);
    if (totals->lost_stacks > 0)
        buffer_printf(&text, " (%.0f more were dropped)", totals->lost_stacks);
    if (totals->lost_share > 0)
        buffer_printf(&text, "; %s lost", show_share(totals->lost_share).text);
    buffer_add_byte(&text, '.');
    return pool_take(&analysis->strings, &text);
}

void analyse_coverage(struct analysis *analysis)
{
    const struct run *run = analysis->run;
    analysis->totals = pivot_totals(&run->pivot);
    list_ranks(analysis);
    bool sampled =
        analysis->totals.agent.sampler &&
        (analysis->totals.samples > 0 || !run_is_degraded(run, DEGRADED_SAMPLING_UNAVAILABLE));
    analysis->sampler = sampled ? analysis->totals.agent.sampler : SAMPLER_NONE;
    analysis->complete =
        run->manifest.ending.seen && !run_is_degraded(run, DEGRADED_COLLECTOR_DIED) &&
        !run_is_degraded(run, DEGRADED_RECORDING_STOPPED) &&
        !run_is_degraded(run, DEGRADED_RUN_REMOVED) && !run_is_degraded(run, DEGRADED_RUN_DAMAGED);
    measure_durations(analysis);
    measure_sampling(analysis);
    struct quantity cpus =
        quantity_measured("allocated_cpus", allocated_cpus(analysis), UNIT_RATIO);
    analysis->utilisation = quantity_from(
        "utilisation", analysis->cpu_seconds.value / (analysis->wall_seconds.value * cpus.value),
        UNIT_RATIO, analysis->cpu_seconds, analysis->wall_seconds, cpus);
    analysis->outcome_text = describe_outcome(analysis);
    analysis->coverage_text = describe_coverage(analysis);
}
