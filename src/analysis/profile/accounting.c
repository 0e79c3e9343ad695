#include "analysis/profile/accounting.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/ranges.h"
#include "base/units.h"

#define TOLERATED_LATE_SHARE 0.1
/* The start and the exit of a process, and ticks that fall by chance. */
#define ACCOUNTING_NOISE 0.03

struct quantity sampled_seconds(const struct accounting *accounting, const char *name,
                                double seconds)
{
    return quantity_from(name, seconds, UNIT_SECONDS, accounting->sampled_seconds);
}

struct quantity sampled_share(const struct accounting *accounting, struct quantity seconds)
{
    return quantity_ratio("share", UNIT_RATIO, seconds, accounting->sampled_seconds);
}

static void count_ranks(struct accounting *accounting, const struct profile *profile)
{
    const struct pivot *pivot = &profile->run->pivot;
    struct host {
        const char *key; /* pooled */
        bool is_selected, is_sampled;
    };
    struct map hosts = MAP_OF(struct host);
    accounting->is_sampled = memory_new(pivot->ranks.count, sizeof *accounting->is_sampled);
    array_each (collector, &pivot->collectors)
        accounting->is_sampled[collector->rank] |= sampler_traits(collector->sampler).takes_samples;
    array_each (rank, &pivot->ranks) {
        bool is_sampled = accounting->is_sampled[rank->id];
        struct host *host = rank->host ? map_add(&hosts, &rank->host, NULL) : &(struct host){0};
        bool is_selected = rank->host && profile_has_rank(profile, rank->id);
        accounting->hosts += is_selected && !host->is_selected;
        host->is_selected |= is_selected;
        accounting->sampled.hosts += is_sampled && !host->is_sampled;
        accounting->sampled.ranks += is_sampled;
        host->is_sampled |= is_sampled;
    }
    accounting->job_hosts = (int64_t)hosts.count;
    map_free(&hosts);
}

/* Sums wall and CPU time over the sampled ranks, or over all ranks if none was sampled. */
static void account_for_sampled_ranks(struct accounting *accounting, const struct profile *profile)
{
    struct sampled_accounts *sampled = &accounting->sampled;
    sampled->wall_seconds = accounting->wall_seconds;
    sampled->cpu_seconds = accounting->cpu_seconds;
    sampled->system_seconds = profile->run->manifest.ending.system_seconds;
    if (!run_is_parallel(profile->run))
        return;
    sampled->wall_seconds.value = sampled->cpu_seconds.value = sampled->system_seconds = 0;
    array_each (rank, &profile->run->pivot.ranks) {
        if (accounting->is_sampled[rank->id] || sampled->ranks == 0) {
            sampled->wall_seconds.value += seconds_of(rank->wall_ns);
            sampled->cpu_seconds.value += seconds_of(rank->user_ns + rank->system_ns);
            sampled->system_seconds += seconds_of(rank->system_ns);
        }
    }
}

static void measure_durations(struct accounting *accounting, const struct profile *profile)
{
    const struct ending *ending = &profile->run->manifest.ending;
    accounting->wall_seconds = quantity_measured(
        "wall_seconds", ending->seen ? ending->wall_seconds : accounting->recorded_seconds,
        UNIT_SECONDS);
    accounting->cpu_seconds = quantity_measured(
        "cpu_seconds", ending->user_seconds + ending->system_seconds, UNIT_SECONDS);
    if (profile->run->manifest.imported)
        accounting->cpu_seconds = quantity_unavailable("cpu_seconds", UNIT_SECONDS, NOT_IN_TRACES);
    if (!ending->seen)
        accounting->wall_seconds =
            quantity_doubt(accounting->wall_seconds, "the run's end was not recorded");
    account_for_sampled_ranks(accounting, profile);

    struct quantity *accounted = &accounting->sampled.cpu_seconds;
    double unaccounted = profile->totals.weight - accounted->value;
    const char *doubt = accounting->wall_seconds.reason;
    if (!doubt && run_is_attached(profile->run) && !ending->is_detached)
        doubt = "the process ended after the last reading of its accounts";
    if (!doubt && unaccounted > accounted->value * 0.05 + 0.05)
        doubt = "the kernel's accounting leaves out children that were not waited for";
    if (doubt) {
        accounted->value += fmax(0, unaccounted);
        accounting->cpu_seconds.value += fmax(0, unaccounted);
        *accounted = quantity_doubt(*accounted, doubt);
        accounting->cpu_seconds = quantity_doubt(accounting->cpu_seconds, doubt);
    }
    accounting->cpu_seconds = quantity_doubt(
        accounting->cpu_seconds, manifest_doubt(&profile->run->manifest, FIGURES_CPU_TIME));
    if (!ending->seen && accounting->cpu_seconds.value <= 0)
        accounting->cpu_seconds = quantity_unavailable(
            "cpu_seconds", UNIT_SECONDS, "the run was cut short before any was recorded");
}

/* The CPU time in which this sampler could have taken a sample. */
static double visible_seconds(const struct accounting *accounting, const struct profile *profile)
{
    bool user_only = accounting->traits.takes_samples && !accounting->traits.folds_kernel &&
                     !profile->agent.sees_kernel;
    return accounting->sampled.cpu_seconds.value -
           (user_only ? accounting->sampled.system_seconds : 0);
}

static const char *sampling_doubt(const struct accounting *accounting,
                                  const struct profile *profile, struct pool *strings)
{
    const struct thresholds *thresholds = &profile->run->manifest.thresholds;
    double seen = profile->totals.weight / visible_seconds(accounting, profile);
    if (profile->totals.lost_share > thresholds->lost)
        return pool_printf(strings, "%s of the samples were lost",
                           show_share(profile->totals.lost_share).text);
    if (seen >= 0 && seen < thresholds->coverage)
        return pool_printf(strings, "samples cover only %s of the CPU time", show_share(seen).text);
    if (manifest_doubt(&profile->run->manifest, FIGURES_SAMPLES))
        return manifest_doubt(&profile->run->manifest, FIGURES_SAMPLES);
    if (profile->narrowed && profile->narrowed->prorated_samples > TOLERATED_PRORATED_SHARE)
        return pool_printf(strings, "%s of the samples lie in intervals that the selection cuts",
                           show_share(profile->narrowed->prorated_samples).text);
    if (accounting->follows_tick)
        return pool_printf(strings, "%s of the samples were timed by the kernel's tick",
                           show_share(profile->totals.late_samples / profile->totals.samples).text);
    return NULL;
}

static void measure_sampling(struct accounting *accounting, const struct profile *profile,
                             struct pool *strings)
{
    const char *name = "sampled_seconds";
    struct quantity sampled = !accounting->traits.takes_samples
                                  ? quantity_unavailable(name, UNIT_SECONDS, "nothing was sampled")
                                  : quantity_measured(name, profile->totals.weight, UNIT_SECONDS);
    accounting->coverage = quantity_from(
        "coverage", fmin(1, sampled.value / fmax(accounting->sampled.cpu_seconds.value, 1e-9)),
        UNIT_RATIO, sampled, accounting->sampled.cpu_seconds);
    accounting->sampled_seconds =
        quantity_doubt(sampled, sampling_doubt(accounting, profile, strings));
}

static void doubt_prorated_time(struct accounting *accounting, const struct profile *profile)
{
    for (size_t rank = 0; profile->narrowed && rank < profile->region.all_ranks; rank++) {
        if (!profile->narrowed->prorated_ranks[rank].cpu)
            continue;
        accounting->cpu_seconds = quantity_doubt(accounting->cpu_seconds, PRORATED_REASON);
        if (accounting->is_sampled[rank] || accounting->sampled.ranks == 0)
            accounting->sampled.cpu_seconds =
                quantity_doubt(accounting->sampled.cpu_seconds, PRORATED_REASON);
    }
}

/* Some ranks of a job have their share of its allocation. */
static double allocated_cpus(const struct accounting *accounting, const struct profile *profile)
{
    const struct region *region = &profile->region;
    double share = region->rank_count < region->all_ranks
                       ? (double)region->rank_count / (double)region->all_ranks
                       : 1;
    return machine_cpus(&profile->run->manifest.machine) * fmax(1, (double)accounting->job_hosts) *
           share;
}

double whole_run_seconds(const struct run *run)
{
    return run->manifest.ending.seen ? run->manifest.ending.wall_seconds
                                     : pivot_recorded_seconds(&run->pivot);
}

static void describe_import(struct buffer *text, const struct accounting *accounting,
                            const struct profile *profile)
{
    const struct pivot *pivot = &profile->run->pivot;
    const struct activity_trace_row *first = pivot->activity_traces.items;
    struct ranges ranks = {0};
    array_each (rank, &pivot->ranks)
        if (rank->host && profile_has_rank(profile, rank->id))
            ranges_add(&ranks, rank->id);
    buffer_printf(text, "%s of PyTorch's profiler",
                  show_seconds(accounting->wall_seconds.value).text);
    if (first && (first->world_size > 1 || pivot->ranks.count > 1))
        buffer_printf(text, ", %s", ranges_phrase(&ranks, "rank"));
    if (first && first->world_size > ranks.count)
        buffer_printf(text, " of %lld", (long long)first->world_size);
    if (first && first->gpu)
        buffer_printf(text, ", on `%s`", first->gpu);
    ranges_free(&ranks);
}

static void describe_job(struct buffer *text, const struct accounting *accounting,
                         const struct profile *profile)
{
    const struct manifest *manifest = &profile->run->manifest;
    const struct ending *ending = &manifest->ending;
    const char *at_least = ending->seen ? "" : "at least ";
    if (run_is_parallel(profile->run) && profile->region.rank_count)
        buffer_printf(text, "%zu rank%s on %d node%s, ", profile->region.rank_count,
                      profile->region.rank_count == 1 ? "" : "s", (int)accounting->hosts,
                      accounting->hosts == 1 ? "" : "s");
    if (!quantity_known(accounting->cpu_seconds))
        buffer_add_text(text, "its times were not recorded");
    else
        buffer_printf(text, "%s%s wall, %s%s CPU", at_least,
                      show_seconds(accounting->wall_seconds.value).text,
                      profile->narrowed && accounting->cpu_seconds.reason ? "~" : "",
                      show_seconds(accounting->cpu_seconds.value).text);
    if (quantity_known(accounting->utilisation))
        buffer_printf(text, " (%.0f%% of the %.4g allocated CPU%s)",
                      accounting->utilisation.value * 100, allocated_cpus(accounting, profile),
                      allocated_cpus(accounting, profile) == 1 ? "" : "s");
    if (run_is_attached(profile->run))
        buffer_printf(text, ", attached to process %d%s", (int)manifest->launch.attached_pid,
                      !ending->seen         ? ""
                      : ending->is_detached ? ", which went on running"
                                            : ", which ended meanwhile");
    else if (ending->seen && ending->signal)
        buffer_printf(text, ", ended by signal %d (%s)", (int)ending->signal,
                      strsignal((int)ending->signal));
    else if (ending->seen)
        buffer_printf(text, ", exit code %d", (int)ending->exit_code);
}

static const char *describe_outcome(const struct accounting *accounting,
                                    const struct profile *profile, struct pool *strings)
{
    struct buffer text = {0};
    if (profile->region.text)
        buffer_printf(&text, "only %s, of a run of %s: ", profile->region.text,
                      show_seconds(whole_run_seconds(profile->whole)).text);
    (profile->run->manifest.imported ? describe_import : describe_job)(&text, accounting, profile);
    return pool_take(strings, &text);
}

static const char *describe_coverage(const struct accounting *accounting,
                                     const struct profile *profile, struct pool *strings)
{
    const struct sample_totals *totals = &profile->totals;
    if (profile->run->manifest.imported)
        return "An import has no samples: its times are those that the profiler took.";
    if (!quantity_known(accounting->sampled_seconds))
        return quantity_known(accounting->cpu_seconds)
                   ? "Nothing was sampled: the times above are the kernel's accounting."
                   : "No samples were recorded.";
    struct buffer text = {0};
    buffer_printf(
        &text, "Samples: %.0f (%s, %.0f Hz), which cover %s of the CPU time%s; call stacks: %.0f",
        totals->samples, accounting->sampler, 1e9 / fmax(1, (double)profile->agent.period_ns),
        show_share(accounting->coverage.value).text,
        accounting->sampled.ranks < (double)profile->region.rank_count ? " of the sampled ranks"
                                                                       : "",
        totals->stacks);
    if (totals->lost_stacks > 0)
        buffer_printf(&text, " (%.0f more were dropped)", totals->lost_stacks);
    if (totals->lost_share > 0)
        buffer_printf(&text, "; %s lost", show_share(totals->lost_share).text);
    buffer_add_byte(&text, '.');
    return pool_take(strings, &text);
}

struct accounting accounting_of(const struct profile *profile, struct pool *strings)
{
    const struct run *run = profile->run;
    const struct sample_totals *totals = &profile->totals;
    bool is_sampled = profile->agent.sampler &&
                      (totals->samples > 0 || !run_is_degraded(run, DEGRADED_SAMPLING_UNAVAILABLE));
    struct accounting accounting = {
        .sampler = is_sampled ? profile->agent.sampler : SAMPLER_NONE,
        .traits = sampler_traits(is_sampled ? profile->agent.sampler : NULL),
        .is_complete = run->manifest.ending.seen &&
                       !run_is_degraded(run, DEGRADED_COLLECTOR_DIED) &&
                       !run_is_degraded(run, DEGRADED_RECORDING_STOPPED) &&
                       !run_is_degraded(run, DEGRADED_RUN_REMOVED) &&
                       !run_is_degraded(run, DEGRADED_RUN_DAMAGED),
        .recorded_seconds = profile->narrowed ? profile->region.seconds : profile->last_seconds,
        .follows_tick = totals->late_samples > TOLERATED_LATE_SHARE * totals->samples,
    };
    count_ranks(&accounting, profile);
    measure_durations(&accounting, profile);
    doubt_prorated_time(&accounting, profile);
    measure_sampling(&accounting, profile, strings);
    double seen = totals->weight / visible_seconds(&accounting, profile);
    accounting.unsampled_share =
        fmax(totals->lost_share, seen >= 0 ? 1 - seen - ACCOUNTING_NOISE : 0);
    struct quantity cpus =
        quantity_measured("allocated_cpus", allocated_cpus(&accounting, profile), UNIT_RATIO);
    accounting.utilisation = quantity_from(
        "utilisation", accounting.cpu_seconds.value / (accounting.wall_seconds.value * cpus.value),
        UNIT_RATIO, accounting.cpu_seconds, accounting.wall_seconds, cpus);
    accounting.outcome_text = describe_outcome(&accounting, profile, strings);
    accounting.coverage_text = describe_coverage(&accounting, profile, strings);
    return accounting;
}

void accounting_free(struct accounting *accounting)
{
    free(accounting->is_sampled);
}
