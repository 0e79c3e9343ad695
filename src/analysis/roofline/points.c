#include "analysis/roofline/points.h"

#include <math.h>

#include "analysis/roofline/events.h"
#include "analysis/roofline/registers.h"
#include "analysis/roofline/wording.h"
#include "base/memory.h"
#include "base/text.h"

#define LEAST_LOOP_SHARE 0.1 /* of a hotspot, for a loop to speak for it */

static struct quantity count_event(const struct work_subject *subject, const char *kinds)
{
    return event_count(subject->profile->run, kinds, subject->hotspot->function->id,
                       subject->strings);
}

static struct counted count_by_events(const struct work_subject *subject)
{
    struct counted counted = {.flops = count_event(subject, "flops*"),
                              .intensity = loop_intensity(subject)};
    struct quantity dram = count_event(subject, WORK_DRAM);
    if (quantity_known(counted.flops) && quantity_known(dram)) {
        counted.intensity = quantity_ratio("intensity", UNIT_FLOPS_PER_BYTE, counted.flops, dram);
        counted.dram_basis = true;
    }
    counted.single_share =
        quantity_or_zero(count_event(subject, WORK_SINGLE " " WORK_HALF)) / counted.flops.value;
    if (quantity_known(count_event(subject, WORK_FLOPS)) && subject->loop)
        counted.single_share =
            (double)subject->loop->work.flops_single / flops_of(&subject->loop->work);
    return counted;
}

static struct counted count(const struct work_subject *subject, const struct copy_counts *copy)
{
    const struct pivot *pivot = &subject->profile->run->pivot;
    struct counted sampled =
        pivot->work_events.count ? count_by_events(subject) : count_by_registers(subject);
    if (!copy || sampled.flops.quality == QUALITY_MEASURED ||
        !text_equal(module_of(pivot, subject->hotspot->function->id)->kind, KIND_FILE))
        return sampled;
    struct counted copied = count_by_copy(copy, subject->hotspot, subject->strings);
    if (quantity_known(sampled.flops) && !quantity_known(copied.flops))
        return sampled;
    if (sampled.dram_basis || !quantity_known(copied.intensity)) {
        copied.intensity = sampled.intensity;
        copied.dram_basis = sampled.dram_basis;
    }
    return copied;
}

/* The most CPUs that one rank kept busy in any bucket. */
static double peak_concurrency(const struct profile *profile)
{
    const double least_seconds = 0.1; /* a shorter time has too few samples to tell */
    double peak = 1, weight = 0, seconds = 0;
    for (size_t i = 0; i < profile->run->pivot.buckets.count; i++) {
        const struct bucket_sum *bucket = &profile->by_bucket[i];
        peak = fmax(peak, bucket->sum.weight / fmax(least_seconds, bucket->seconds));
        weight += bucket->sum.weight;
        seconds += bucket->seconds;
    }
    return ceil(fmax(peak, weight / fmax(least_seconds, seconds)) - 0.1);
}

/* Other jobs and guests take an unknown part of L3, so it is trusted only near the size at which
 * its roof was measured. */
static double trusted_cache_bytes(const struct manifest *manifest, enum ceiling_kind level,
                                  double cores)
{
    double nominal = machine_cache_per_core(&manifest->machine, level, cores),
           measured = (double)manifest->ceilings.core[level].working_set_bytes;
    return level == CEILING_L3 && measured > 0 ? fmin(nominal, 2 * measured) : nominal;
}

static enum ceiling_kind level_holding(const struct work_subject *subject, double cores)
{
    const struct manifest *manifest = &subject->profile->run->manifest;
    double bytes = subject->loop ? (double)subject->loop->footprint_bytes / cores /
                                       (double)subject->hotspot->team.hosts
                                 : 0;
    for (enum ceiling_kind level = CEILING_L1; bytes > 0 && level > CEILING_DRAM; level--)
        if (bytes <= trusted_cache_bytes(manifest, level, cores))
            return level;
    return CEILING_DRAM;
}

/* Fills in `achieved`. Windows measure the FLOP rate, and whole calls the FLOP count; whichever was
 * not measured is derived through the sampled time, and is widened by that time's error. */
static struct copy_estimate with_rates(struct copy_estimate estimate, const struct hotspot *hotspot,
                                       double seconds)
{
    if (!estimate.method)
        return estimate;
    double blur = 1 + 2 * sqrt((1 - hotspot->share.value) / hotspot->samples);
    estimate.achieved =
        (struct interval){estimate.flops.low / seconds, estimate.flops.high / seconds};
    struct interval *derived =
        text_equal(estimate.method, METHOD_ANCHORED) ? &estimate.achieved : &estimate.flops;
    *derived = (struct interval){derived->low / blur, derived->high * blur};
    return estimate;
}

static struct roofline_point place(const struct work_subject *subject,
                                   const struct accounting *accounting, struct counted counted,
                                   double concurrency)
{
    const struct manifest *manifest = &subject->profile->run->manifest;
    const struct hotspot *hotspot = subject->hotspot;
    const struct loop_row *loop = subject->loop;
    double hosts = (double)hotspot->team.hosts,
           cores = fmax(1, fmin((double)hotspot->team.threads / hosts, concurrency));
    struct quantity duration = sampled_seconds(
        accounting, "duration",
        fmax(hotspot->team.busiest_thread_seconds * hosts, hotspot->seconds.value / cores));
    struct point point = {
        .achieved = quantity_ratio("achieved", UNIT_FLOP_RATE, counted.flops, duration),
        .intensity = counted.intensity,
        .imbalance = hotspot->team.imbalance,
        .cores = fmin(cores, fmax(1, (double)manifest->machine.allowed_cores)),
        .single_precision =
            counted.single_share > 0.5 || (!quantity_known(counted.flops) && loop &&
                                           loop->work.flops_single > loop->work.flops_double),
        .level = counted.dram_basis ? CEILING_DRAM : level_holding(subject, cores),
        .level_is_certain = counted.dram_basis,
    };
    struct roofline_point placed = {
        .cores = cores,
        .flops = counted.flops,
        .achieved = point.achieved,
        .intensity = counted.intensity,
        .counted = with_rates(counted.by_copy, hotspot, duration.value),
        .dram_basis = counted.dram_basis,
        .own_level = point.level,
        .placement = roofline_place(&point, &manifest->ceilings, &manifest->thresholds),
        .loop = loop,
        .loop_share = loop ? (double)loop->samples / hotspot->samples : 0,
        .loop_text = loop ? describe_loop(loop, subject->strings) : NULL,
    };
    placed.placement_text = describe_placement(&placed, hotspot->team.hosts, subject->strings);
    placed.advice = advise_on_point(&placed);
    return placed;
}

/* By the hotspot's index. The caller frees the array. */
static const struct loop_row **hottest_loops(const struct pivot *pivot,
                                             const struct hotspots *hotspots)
{
    const struct loop_row **loops = memory_new(hotspots->count, sizeof(void *));
    array_each (loop, &pivot->loops) {
        const struct hotspot *hotspot = hotspot_of(hotspots, loop->function);
        if (hotspot && (double)loop->samples >= LEAST_LOOP_SHARE * hotspot->samples &&
            (!loops[hotspot->index] || loop->samples > loops[hotspot->index]->samples))
            loops[hotspot->index] = loop;
    }
    return loops;
}

struct roofline_points roofline_points_of(const struct profile *profile,
                                          const struct accounting *accounting,
                                          const struct hotspots *hotspots, struct pool *strings)
{
    const struct run *run = profile->run;
    struct roofline_points points = {
        .of_hotspot = memory_new(hotspots->count, sizeof *points.of_hotspot),
        .total_flops = event_count(run, "flops*", NO_ROW, strings),
        .total_dram_bytes = event_count(run, WORK_DRAM, NO_ROW, strings),
    };
    const struct loop_row **loops = hottest_loops(&run->pivot, hotspots);
    double concurrency = peak_concurrency(profile) *
                         fmax(1, ceil(accounting->sampled.ranks / accounting->sampled.hosts));
    struct copy_counts *copy =
        copy_counts_new(&run->pivot, profile->by_function, accounting->traits.folds_kernel);
    array_each (hotspot, hotspots) {
        struct work_subject subject = {profile, hotspot, loops[hotspot->index], strings};
        points.of_hotspot[hotspot->index] =
            place(&subject, accounting, count(&subject, copy), concurrency);
    }
    copy_counts_free(copy);
    free(loops);
    return points;
}
