#include "analysis/roofline/points.h"

#include <math.h>

#include "analysis/roofline/events.h"
#include "analysis/roofline/levels.h"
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
    counted.half_share = quantity_or_zero(count_event(subject, WORK_HALF)) / counted.flops.value;
    if (quantity_known(count_event(subject, WORK_FLOPS)) && subject->loop)
        counted.single_share =
            (double)subject->loop->work.flops_single / (double)work_flops(&subject->loop->work);
    return counted;
}

static struct counted count(const struct work_subject *subject, const struct copy_counts *copy)
{
    const struct pivot *pivot = &subject->profile->run->pivot;
    struct counted sampled =
        pivot->work_events.count ? count_by_events(subject) : count_by_registers(subject);
    const char *kind = module_of(pivot, subject->hotspot->function->id)->kind;
    if (!copy || sampled.flops.quality == QUALITY_MEASURED ||
        !(text_equal(kind, KIND_FILE) || text_equal(kind, KIND_GENERATED)))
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
                                   const loop_list *loops)
{
    const struct manifest *manifest = &subject->profile->run->manifest;
    const struct hotspot *hotspot = subject->hotspot;
    const struct loop_row *loop = subject->loop;
    double hosts = (double)hotspot->team.hosts, cores = hotspot->team.cores;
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
        .half_precision = counted.half_share > 0.5,
    };
    if (counted.dram_basis)
        levels_of_counter(&point);
    else
        levels_of_loops(&point, subject, loops);
    struct roofline_point placed = {
        .cores = cores,
        .flops = counted.flops,
        .achieved = point.achieved,
        .intensity = counted.intensity,
        .counted = with_rates(counted.by_copy, hotspot, duration.value),
        .dram_basis = counted.dram_basis,
        .knows_levels = point.knows_levels,
        .is_countable = counted.is_countable,
        .placement = roofline_place(&point, &manifest->ceilings, &manifest->thresholds),
        .loop = loop,
        .loop_share = loop ? (double)loop->samples / hotspot->samples : 0,
        .loop_text = loop ? describe_loop(loop, subject->strings) : NULL,
    };
    array_each (study, loops)
        placed.study = loop && study->row == loop ? study : placed.study;
    placed.placement_text = describe_placement(&placed, hotspot->team.hosts, subject->strings);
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

/* The sampled ranks stand for the others. */
static struct quantity flops_of_job(const struct copy_counts *copy, const struct profile *profile,
                                    const struct accounting *accounting,
                                    const struct hotspots *hotspots)
{
    struct quantity flops = copy_total_flops(copy, hotspots);
    double ranks = (double)profile->region.rank_count;
    flops.value *= fmax(1, ranks / fmax(1, accounting->sampled.ranks));
    return flops;
}

struct roofline_points roofline_points_of(const struct profile *profile,
                                          const struct accounting *accounting,
                                          const struct hotspots *hotspots, const loop_list *loops,
                                          struct pool *strings)
{
    const struct run *run = profile->run;
    struct roofline_points points = {
        .of_hotspot = memory_new(hotspots->count, sizeof *points.of_hotspot),
        .total_flops = event_count(run, "flops*", NO_ROW, strings),
        .total_dram_bytes = event_count(run, WORK_DRAM, NO_ROW, strings),
    };
    const struct loop_row **hottest = hottest_loops(&run->pivot, hotspots);
    struct copy_counts *copy = copy_counts_new(profile, accounting->traits.folds_kernel);
    array_each (hotspot, hotspots) {
        struct work_subject subject = {profile, hotspot, hottest[hotspot->index], strings};
        points.of_hotspot[hotspot->index] =
            place(&subject, accounting, count(&subject, copy), loops);
    }
    if (copy && !quantity_known(points.total_flops))
        points.total_flops = flops_of_job(copy, profile, accounting, hotspots);
    copy_counts_free(copy);
    free(hottest);
    return points;
}
