#include "analysis/roofline/registers.h"

#include <math.h>

#include "analysis/roofline/loop_rate.h"
#include "base/text.h"

/* The share of a hotspot's samples that must lie in loops with a measured rate. */
#define LEAST_FOLLOWED_SHARE 0.9
/* The most that the loops without a rate may add, as a share of the measured FLOP rate. */
#define MOST_UNSEEN_WORK 0.1
#define INTERRUPTS_PER_SAMPLE 1.35 /* with those of the stack clock and the second clock */
#define FASTEST_CLOCK_HZ 4e9
#define MOST_INSTRUCTIONS_PER_CYCLE 4

static double flops_of(const struct work *work)
{
    return (double)work_flops(work);
}

static struct quantity no_flops(const char *reason)
{
    return quantity_unavailable("flops", UNIT_FLOPS, reason);
}

static const char *why_no_loop(const struct work_subject *subject)
{
    const struct module_row *module =
        module_of(&subject->profile->run->pivot, subject->hotspot->function->id);
    if (subject->hotspot->is_python)
        return "it is Python";
    if (!text_equal(subject->profile->run->manifest.machine.architecture, "x86_64"))
        return "loops are decoded on x86-64 only";
    if (!text_equal(module->kind, KIND_FILE) || !subject->hotspot->function->size)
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

struct quantity loop_intensity(const struct work_subject *subject)
{
    const struct loop_row *loop = subject->loop;
    const char *lack = NULL;
    if (!loop)
        lack = why_no_loop(subject);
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

/* Rates of a hotspot's loops, each weighted by its share of the hotspot's time. */
struct followed {
    double share, flop_rate, single_rate, half_rate, byte_rate;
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

static struct followed follow_loops(const struct work_subject *subject)
{
    struct followed sum = {0};
    array_each (loop, &subject->profile->run->pivot.loops) {
        if (loop->function != subject->hotspot->function->id || !loop->samples)
            continue;
        struct loop_rate rate =
            rate_of_loop(&subject->profile->run->pivot, loop, subject->profile->agent.interrupt_ns);
        double share = (double)loop->samples / subject->hotspot->samples;
        if (rate.across_rows && !rate.refusal && share < LEAST_FOLLOWED_SHARE)
            rate.refusal = "it shares the function's time with other code";
        if (rate.refusal || sum.across_rows) {
            sum.refusal = sum.refusal ? sum.refusal : rate.refusal;
            sum.unseen_flop_rate += share * fastest_flop_rate(&loop->work);
            continue;
        }
        sum.across_rows = rate.across_rows;
        share = rate.across_rows ? 1 - sum.share : share; /* includes the time between rows */
        sum.share += share;
        sum.flop_rate += share * rate.iterations_per_second * flops_of(&loop->work);
        sum.single_rate += share * rate.iterations_per_second * (double)loop->work.flops_single;
        sum.half_rate += share * rate.iterations_per_second * (double)loop->work.flops_half;
        sum.byte_rate += share * rate.iterations_per_second * (double)loop->work.bytes;
        sum.pairs += rate.pairs;
    }
    return sum;
}

static const char *explain_refusal(const struct work_subject *subject,
                                   const struct followed *followed)
{
    const struct loop_row *loop = subject->loop;
    if (!sampler_traits(subject->profile->agent.sampler).reads_registers)
        return "they need perf events, and the timer sampled this run";
    if (!subject->profile->agent.interrupt_ns)
        return "no pairs of register samples were taken";
    if (subject->profile->narrowed && subject->profile->narrowed->lacks_work)
        return "the run does not tell which of its register samples lie in the selection";
    if (!followed->refusal || followed->share > 0)
        return "too much of its work may lie outside the loops that registers can follow";
    bool nest_matters =
        !loop->obstacle && loop->nest_obstacle && refusal_is_for_short_sweeps(followed->refusal);
    return pool_printf(subject->strings, "registers cannot follow its hot loop: %s%s%s",
                       followed->refusal, nest_matters ? ", and " : "",
                       nest_matters ? loop->nest_obstacle : "");
}

static bool copy_could_count(const struct run *run)
{
    return text_equal(run->manifest.machine.architecture, "x86_64") && !run->pivot.episodes.count &&
           !run_is_degraded(run, DEGRADED_FLOPS_UNCOUNTED);
}

/* The share of sampled time that is not spent in sampling interrupts. A loop's rate is measured
 * between interrupts, but a hotspot's time includes them. */
static double working_share(const struct collector_row *agent)
{
    return 1 - fmin(0.5,
                    INTERRUPTS_PER_SAMPLE * (double)agent->interrupt_ns / (double)agent->period_ns);
}

static bool does_arithmetic(const struct work_subject *subject)
{
    array_each (loop, &subject->profile->run->pivot.loops)
        if (loop->function == subject->hotspot->function->id &&
            (loop->work.arithmetic || loop->work.uncounted))
            return true;
    return false;
}

static bool may_be_called_kernel(const struct work_subject *subject)
{
    return !subject->loop && subject->hotspot->function->size && !subject->hotspot->is_inside_mpi &&
           !text_matches_any(subject->hotspot->module, "libc.so* libc-* ld-*");
}

struct counted count_by_registers(const struct work_subject *subject)
{
    struct counted counted = {.intensity = loop_intensity(subject)};
    struct followed followed = follow_loops(subject);
    if (!subject->loop || !does_arithmetic(subject)) {
        counted.flops = no_flops(counted.intensity.reason);
        counted.is_countable = may_be_called_kernel(subject);
    } else if (followed.share < LEAST_FOLLOWED_SHARE ||
               followed.unseen_flop_rate >= MOST_UNSEEN_WORK * followed.flop_rate) {
        counted.flops = no_flops(explain_refusal(subject, &followed));
        counted.is_countable = true;
    } else {
        const char *reason = pool_printf(
            subject->strings, "it is read from its loop's %s in %zu pairs of register samples",
            followed.across_rows ? "advance over rows" : "counter", followed.pairs);
        struct quantity pace = quantity_doubt(
            quantity_measured("register_samples", followed.flop_rate, UNIT_FLOP_RATE), reason);
        counted.flops = quantity_from("flops",
                                      pace.value * subject->hotspot->seconds.value *
                                          working_share(&subject->profile->agent),
                                      UNIT_FLOPS, pace, subject->hotspot->seconds);
        counted.half_share = followed.half_rate / followed.flop_rate;
        counted.single_share = followed.single_rate / followed.flop_rate + counted.half_share;
        if (followed.byte_rate > 0)
            counted.intensity = decoded_intensity(followed.flop_rate, followed.byte_rate,
                                                  "it is decoded from the hot loops");
    }
    counted.is_countable &= copy_could_count(subject->profile->run);
    return counted;
}
