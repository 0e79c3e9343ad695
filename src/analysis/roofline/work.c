/* Each hotspot's FLOPs and bytes, from hardware events, the counted copy or its loops,
 * and its place on the roofline. */
#include <math.h>

#include "analysis/roofline/counted.h"
#include "analysis/roofline/loop_rate.h"
#include "analysis/steps.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"

/* Of a hotspot's samples, in loops that have a rate. */
#define LEAST_FOLLOWED_SHARE 0.9
/* What the other loops could add at the very most, as a share of that rate. */
#define MOST_UNSEEN_WORK 0.1
#define INTERRUPTS_PER_SAMPLE 1.35 /* with those of the stack clock and the second clock */
#define FASTEST_CLOCK_HZ 4e9
#define MOST_INSTRUCTIONS_PER_CYCLE 4
#define LEAST_LOOP_SHARE 0.1 /* of a hotspot, for a loop to speak for it */

static double flops_of(const struct work *work)
{
    return (double)work->flops_double + (double)work->flops_single;
}

static struct quantity no_flops(const char *reason)
{
    return quantity_unavailable("flops", UNIT_FLOPS, reason);
}

static const char *why_no_loop(const struct analysis *analysis, const struct hotspot *hotspot)
{
    const struct module_row *module = module_of(&analysis->run->pivot, hotspot->function->id);
    if (!text_equal(analysis->run->manifest.machine.architecture, "x86_64"))
        return "loops are decoded on x86-64 only";
    if (!text_equal(module->kind, KIND_FILE) || !hotspot->function->size)
        return "its code could not be read";
    return "its time is not in a loop of its own";
}

static struct quantity decoded_intensity(double flops, double bytes, const char *reason)
{
    return quantity_doubt(quantity_ratio("intensity", UNIT_FLOPS_PER_BYTE,
                                         quantity_measured("loop_flops", flops, UNIT_FLOPS),
                                         quantity_measured("loop_bytes", bytes, UNIT_BYTES)),
                          reason);
}

static struct quantity loop_intensity(const struct analysis *analysis,
                                      const struct hotspot *hotspot)
{
    const struct loop_row *loop = hotspot->loop;
    const char *lack = NULL;
    if (!loop)
        lack = why_no_loop(analysis, hotspot);
    else if (loop->work.uncounted)
        lack = "its loop has instructions whose work is not counted";
    else if (!loop->work.arithmetic)
        lack = "its loop does no floating-point work";
    else if (!loop->work.bytes)
        lack = "its loop touches no memory";
    if (lack)
        return quantity_unavailable("intensity", UNIT_FLOPS_PER_BYTE, lack);
    return decoded_intensity(flops_of(&loop->work), (double)loop->work.bytes,
                             loop->blocks > 1 || loop->work.calls || loop->work.masked
                                 ? "it is decoded from the hottest loop, with each path and lane "
                                   "once and without what it calls"
                                 : "it is decoded from the hottest loop");
}

static struct loop_rate rate_of_loop(const struct analysis *analysis, const struct loop_row *loop)
{
    const struct pivot *pivot = &analysis->run->pivot;
    const struct pair_row *pairs = pivot->pairs.items;
    size_t first = array_count_below(pairs, pivot->pairs.count, sizeof *pairs, (uint64_t)loop->id);
    size_t end =
        array_count_below(pairs, pivot->pairs.count, sizeof *pairs, (uint64_t)loop->id + 1);
    return rate_from_registers(loop, end > first ? pairs + first : NULL,
                               end > first ? end - first : 0, analysis->totals.agent.interrupt_ns);
}

/* Rates of a hotspot's loops, each weighted by its share of the hotspot's time. */
struct followed {
    double share, flop_rate, single_rate, byte_rate;
    double unseen_flop_rate; /* the most that the other loops could add */
    size_t pairs;
    bool across_rows;
    const char *refusal; /* of the hottest loop that has no rate */
};

static double fastest_flop_rate(const struct work *work)
{
    return flops_of(work) * FASTEST_CLOCK_HZ /
           fmax(1, (double)work->instructions / MOST_INSTRUCTIONS_PER_CYCLE);
}

static struct followed follow_loops(const struct analysis *analysis, const struct hotspot *hotspot)
{
    struct followed sum = {0};
    array_each (loop, &analysis->run->pivot.loops) {
        if (loop->function != hotspot->function->id)
            continue;
        struct loop_rate rate = rate_of_loop(analysis, loop);
        double share = (double)loop->samples / hotspot->samples;
        if (rate.across_rows && !rate.refusal && share < LEAST_FOLLOWED_SHARE)
            rate.refusal = "it shares the function's time with other code";
        if (rate.refusal || sum.across_rows) {
            sum.refusal = sum.refusal ? sum.refusal : rate.refusal;
            sum.unseen_flop_rate += share * fastest_flop_rate(&loop->work);
            continue;
        }
        sum.across_rows = rate.across_rows;
        share =
            rate.across_rows ? 1 - sum.share : share; /* that pace takes in the time between rows */
        sum.share += share;
        sum.flop_rate += share * rate.iterations_per_second * flops_of(&loop->work);
        sum.single_rate += share * rate.iterations_per_second * (double)loop->work.flops_single;
        sum.byte_rate += share * rate.iterations_per_second * (double)loop->work.bytes;
        sum.pairs += rate.pairs;
    }
    return sum;
}

static const char *explain_refusal(struct analysis *analysis, const struct hotspot *hotspot,
                                   const struct followed *followed)
{
    const struct loop_row *loop = hotspot->loop;
    if (text_equal(analysis->sampler, "timer"))
        return "they need perf events, and the timer sampled this run";
    if (!analysis->totals.agent.interrupt_ns)
        return "no pairs of register samples were taken";
    if (!followed->refusal || followed->share > 0)
        return "too much of its work may lie outside the loops that registers can follow";
    bool nest_matters = !loop->obstacle && loop->nest_obstacle &&
                        text_starts_with(followed->refusal, "its sweeps are too short");
    return pool_printf(&analysis->strings, "registers cannot follow its hot loop: %s%s%s",
                       followed->refusal, nest_matters ? ", and " : "",
                       nest_matters ? loop->nest_obstacle : "");
}

static const char *with_remedy(struct analysis *analysis, const char *refusal)
{
    const struct run *run = analysis->run;
    if (!text_equal(run->manifest.machine.architecture, "x86_64") || run->pivot.episodes.count ||
        run_is_degraded(run, DEGRADED_FLOPS_UNCOUNTED))
        return refusal;
    return pool_printf(&analysis->strings, "%s; --count-flops can count them", refusal);
}

/* The pace is that between interrupts, but a hotspot's time takes them in. */
static double working_share(const struct collector_row *agent)
{
    return 1 - fmin(0.5,
                    INTERRUPTS_PER_SAMPLE * (double)agent->interrupt_ns / (double)agent->period_ns);
}

static bool does_arithmetic(const struct pivot *pivot, const struct hotspot *hotspot)
{
    array_each (loop, &pivot->loops)
        if (loop->function == hotspot->function->id &&
            (loop->work.arithmetic || loop->work.uncounted))
            return true;
    return false;
}

static bool may_be_called_kernel(const struct hotspot *hotspot)
{
    return !hotspot->loop && hotspot->function->size && !hotspot->is_inside_mpi &&
           !text_matches_any(hotspot->module, "libc.so* libc-* ld-*");
}

static struct counted count_by_registers(struct analysis *analysis, const struct hotspot *hotspot)
{
    const struct pivot *pivot = &analysis->run->pivot;
    struct counted counted = {.intensity = loop_intensity(analysis, hotspot)};
    struct followed followed = follow_loops(analysis, hotspot);
    if (!hotspot->loop || !does_arithmetic(pivot, hotspot)) {
        counted.flops =
            no_flops(may_be_called_kernel(hotspot) ? with_remedy(analysis, counted.intensity.reason)
                                                   : counted.intensity.reason);
    } else if (followed.share < LEAST_FOLLOWED_SHARE ||
               followed.unseen_flop_rate >= MOST_UNSEEN_WORK * followed.flop_rate) {
        counted.flops =
            no_flops(with_remedy(analysis, explain_refusal(analysis, hotspot, &followed)));
    } else {
        const char *reason = pool_printf(
            &analysis->strings, "it is read from its loop's %s in %zu pairs of register samples",
            followed.across_rows ? "advance over rows" : "counter", followed.pairs);
        struct quantity pace = quantity_doubt(
            quantity_measured("register_samples", followed.flop_rate, UNIT_FLOP_RATE), reason);
        counted.flops = quantity_from(
            "flops", pace.value * hotspot->seconds.value * working_share(&analysis->totals.agent),
            UNIT_FLOPS, pace, hotspot->seconds);
        counted.single_share = followed.single_rate / followed.flop_rate;
        if (followed.byte_rate > 0)
            counted.intensity = decoded_intensity(followed.flop_rate, followed.byte_rate,
                                                  "it is decoded from the hot loops");
    }
    return counted;
}

static struct counted count_by_events(struct analysis *analysis, const struct hotspot *hotspot)
{
    int64_t function = hotspot->function->id;
    struct counted counted = {.flops = event_count(analysis, "flops*", function),
                              .intensity = loop_intensity(analysis, hotspot)};
    struct quantity dram = event_count(analysis, WORK_DRAM, function);
    if (quantity_known(counted.flops) && quantity_known(dram)) {
        counted.intensity = quantity_ratio("intensity", UNIT_FLOPS_PER_BYTE, counted.flops, dram);
        counted.dram_basis = true;
    }
    counted.single_share =
        quantity_or_zero(event_count(analysis, WORK_SINGLE " " WORK_HALF, function)) /
        counted.flops.value;
    if (quantity_known(event_count(analysis, WORK_FLOPS, function)) && hotspot->loop)
        counted.single_share =
            (double)hotspot->loop->work.flops_single / flops_of(&hotspot->loop->work);
    return counted;
}

static struct counted count(struct analysis *analysis, const struct copy_counts *copy,
                            const struct hotspot *hotspot)
{
    struct counted uncopied = analysis->run->pivot.work_events.count
                                  ? count_by_events(analysis, hotspot)
                                  : count_by_registers(analysis, hotspot);
    if (!copy || uncopied.flops.quality == QUALITY_MEASURED ||
        !text_equal(module_of(&analysis->run->pivot, hotspot->function->id)->kind, KIND_FILE))
        return uncopied;
    struct counted copied = count_by_copy(analysis, copy, hotspot);
    if (quantity_known(uncopied.flops) && !quantity_known(copied.flops))
        return uncopied;
    if (uncopied.dram_basis || !quantity_known(copied.intensity)) {
        copied.intensity = uncopied.intensity;
        copied.dram_basis = uncopied.dram_basis;
    }
    return copied;
}

/* The most CPUs that one rank kept busy in any bucket. */
static double peak_concurrency(const struct pivot *pivot)
{
    double *busy = seconds_by_bucket(pivot), peak = 1;
    array_each (bucket, &pivot->buckets)
        peak =
            fmax(peak, busy[bucket->id] / fmax(0.1, seconds_of(bucket->end_ns - bucket->start_ns)));
    free(busy);
    return ceil(peak - 0.1);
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

static enum ceiling_kind level_holding(const struct manifest *manifest,
                                       const struct hotspot *hotspot)
{
    double bytes = hotspot->loop ? (double)hotspot->loop->footprint_bytes / hotspot->cores /
                                       (double)hotspot->hosts
                                 : 0;
    for (enum ceiling_kind level = CEILING_L1; bytes > 0 && level > CEILING_DRAM; level--)
        if (bytes <= trusted_cache_bytes(manifest, level, hotspot->cores))
            return level;
    return CEILING_DRAM;
}

/* Windows measure a rate, and calls an amount; the other of the two takes on the time's error. */
static void finish_ranges(struct hotspot *hotspot, double seconds)
{
    double blur = 1 + 2 * sqrt((1 - hotspot->share.value) / hotspot->samples);
    struct interval *flops = &hotspot->counted.flops, *rate = &hotspot->counted.achieved;
    *rate = (struct interval){flops->low / seconds, flops->high / seconds};
    struct interval *derived = text_equal(hotspot->counted.method, METHOD_ANCHORED) ? rate : flops;
    *derived = (struct interval){derived->low / blur, derived->high * blur};
}

static void place(struct analysis *analysis, struct hotspot *hotspot, struct counted counted)
{
    const struct manifest *manifest = &analysis->run->manifest;
    struct quantity duration =
        sampled_seconds(analysis, "duration",
                        fmax(hotspot->busiest_thread_seconds * (double)hotspot->hosts,
                             hotspot->seconds.value / hotspot->cores));
    hotspot->flops = counted.flops;
    hotspot->achieved = quantity_ratio("achieved", UNIT_FLOP_RATE, counted.flops, duration);
    hotspot->counted = counted.by_copy;
    if (hotspot->counted.method)
        finish_ranges(hotspot, duration.value);
    hotspot->intensity = counted.intensity;
    hotspot->dram_basis = counted.dram_basis;
    struct point point = {
        .achieved = hotspot->achieved,
        .intensity = hotspot->intensity,
        .imbalance = hotspot->imbalance,
        .cores = fmin(hotspot->cores, fmax(1, (double)manifest->machine.allowed_cores)),
        .single_precision = counted.single_share > 0.5 ||
                            (!quantity_known(counted.flops) && hotspot->loop &&
                             hotspot->loop->work.flops_single > hotspot->loop->work.flops_double),
        .level = counted.dram_basis ? CEILING_DRAM : level_holding(manifest, hotspot),
        .level_is_certain = counted.dram_basis,
    };
    hotspot->own_level = point.level;
    hotspot->placement = roofline_place(&point, &manifest->ceilings, &manifest->thresholds);
}

void analyse_work(struct analysis *analysis)
{
    const struct pivot *pivot = &analysis->run->pivot;
    array_each (loop, &pivot->loops) {
        struct hotspot *hotspot = analysis_hotspot(analysis, loop->function);
        if (hotspot && (double)loop->samples >= LEAST_LOOP_SHARE * hotspot->samples &&
            (!hotspot->loop || loop->samples > hotspot->loop->samples)) {
            hotspot->loop = loop;
            hotspot->loop_share = (double)loop->samples / hotspot->samples;
        }
    }
    double concurrency =
        peak_concurrency(pivot) * fmax(1, ceil(analysis->sampled.ranks / analysis->sampled.hosts));
    struct copy_counts *copy = copy_counts_new(analysis);
    array_each (hotspot, &analysis->hotspots) {
        hotspot->cores =
            fmax(1, fmin((double)hotspot->threads / (double)hotspot->hosts, concurrency));
        place(analysis, hotspot, count(analysis, copy, hotspot));
    }
    copy_counts_free(copy);
    analysis->total_flops = event_count(analysis, "flops*", NO_ROW);
    analysis->total_dram_bytes = event_count(analysis, WORK_DRAM, NO_ROW);
}
