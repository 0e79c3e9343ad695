#include "analysis/findings/loops/verdict.h"

#include <math.h>

#include "analysis/roofline/loop_rate.h"
#include "base/memory.h"
#include "machine/microarchitecture.h"

#define USUAL_CLOCK_HZ 3e9
#define OVERLAPPED_INSTRUCTIONS 200.0 /* that a core looks ahead */
#define LEAST_EXPOSED_CHAIN 0.3
#define UNEXPLAINED_FACTOR                                                 \
    3.0 /* a loop that is slower than its bounds by more has another limit \
         */
#define MISPREDICTION_CYCLES 16
#define NEAR_PEAK_SHARE 0.8

/* What the data shows comes before what the code alone suggests. */
static loop_rule *const data_rules[] = {rule_sharing, rule_denormals, rule_latency,
                                        rule_strides, rule_bandwidth, rule_gathers};
static loop_rule *const core_rules[] = {rule_divides, rule_narrow, rule_chain, rule_scalar};

/* A core's peak tells its clock under load, which may be above the nominal one. */
static double clock_of(const struct manifest *manifest)
{
    const struct microarchitecture *core =
        microarchitecture_named(manifest->machine.microarchitecture);
    double by_peak =
               core ? manifest->ceilings.core[CEILING_DOUBLE].value / core->double_flops_per_cycle
                    : 0,
           clock_hz = fmax(manifest->machine.frequency_hz, by_peak);
    return clock_hz > 0 ? clock_hz : USUAL_CLOCK_HZ;
}

double transfer_cycles(const struct loop_case *subject, enum ceiling_kind level, double bytes)
{
    /* For a machine that was not calibrated. */
    static const double bytes_per_cycle[CEILING_COUNT] = {
        [CEILING_DRAM] = 4.5, [CEILING_L3] = 9, [CEILING_L2] = 24, [CEILING_L1] = 96};
    const struct manifest *manifest = subject->manifest;
    double cores = fmin(subject->loop->hotspot->team.cores,
                        fmax(1, (double)manifest->machine.allowed_cores)),
           roof = ceiling_for(&manifest->ceilings, level, cores).value / cores;
    return bytes / (roof > 0 ? roof / subject->clock_hz : bytes_per_cycle[level]);
}

void verdict_add_evidence(struct verdict *verdict, const struct loop_case *subject,
                          const char *format, ...)
{
    va_list args;
    va_start(args, format);
    evidence_append(verdict->evidence, pool_vprintf(subject->strings, format, args));
    va_end(args);
}

static bool have_array_in_common(const struct hot_loop *a, const struct hot_loop *b)
{
    array_each (own, &a->streams)
        array_each (other, &b->streams)
            if (own->level <= CEILING_L3 && other->level <= CEILING_L3 &&
                fabs(own->position - other->position) < fmin(own->range_bytes, other->range_bytes))
                return true;
    return false;
}

static double passes_per_second(const struct hot_loop *loop, const struct profile *profile)
{
    struct loop_rate rate = {"none"};
    if (loop->row)
        rate = rate_of_loop(&profile->run->pivot, loop->row, profile->agent.interrupt_ns);
    return rate.refusal ? loop->traffic.passes_per_second : rate.iterations_per_second;
}

struct loop_case loop_case_of(const struct hot_loop *loop, const struct results *results,
                              struct pool *strings)
{
    static const struct bounds unstudied;
    const struct manifest *manifest = &results->profile->run->manifest;
    const struct bounds *bounds = loop->bounds ? loop->bounds : &unstudied;
    struct loop_case subject = {loop,
                                bounds,
                                manifest,
                                pipeline_of(manifest->machine.microarchitecture),
                                build_flags_of(loop->hotspot->function->producer, strings),
                                strings,
                                .clock_hz = clock_of(manifest),
                                .level = CEILING_L1};
    array_each (other, results->loops)
        subject.shares_arrays |= other != loop && other->seconds > loop->seconds / 4 &&
                                 have_array_in_common(loop, other);
    /* The walks have seen the calls and the inner loops that the path leaves out. */
    bool is_whole = loop->bounds && !bounds->calls && bounds->nesting != NESTING_OUTER;
    subject.port_cycles = fmax(
        fmax(bounds->issue_cycles, is_whole ? 0 : loop->instructions / subject.pipeline->width),
        fmax(bounds->memory_cycles, bounds->arithmetic_cycles));
    double exposed = loop->walks ? loop->trips * loop->instructions / OVERLAPPED_INSTRUCTIONS : 1;
    subject.chain_cycles = bounds->chain_cycles * fmax(LEAST_EXPOSED_CHAIN, fmin(1, exposed));
    subject.core_cycles =
        fmax(fmax(subject.port_cycles, subject.chain_cycles), bounds->divider_cycles);
    for (enum ceiling_kind level = CEILING_DRAM; level < CEILING_L1; level++) {
        double cycles = transfer_cycles(&subject, level, loop->traffic.bytes[level]);
        subject.level = cycles > subject.memory_cycles ? level : subject.level;
        subject.memory_cycles = fmax(subject.memory_cycles, cycles);
    }
    double pace = passes_per_second(loop, results->profile);
    subject.measured_cycles = pace > 0 ? subject.clock_hz / pace : 0;
    subject.cycles =
        pace > 0 ? subject.measured_cycles : fmax(subject.core_cycles, subject.memory_cycles);
    return subject;
}

static bool applies_any(loop_rule *const *rules, size_t count, const struct loop_case *subject,
                        struct verdict *verdict)
{
    for (size_t i = 0; i < count; i++)
        if (rules[i](subject, verdict))
            return true;
    return false;
}

static const char *what_is_known(const struct loop_case *subject)
{
    const struct bounds *bounds = subject->bounds;
    double bound = fmax(subject->core_cycles, subject->memory_cycles);
    if (!subject->loop->bounds || !subject->loop->knows_data)
        return NULL;
    if (subject->measured_cycles > UNEXPLAINED_FACTOR * bound)
        return pool_printf(
            subject->strings,
            "takes ~%.0f cycles a pass, where its instructions and its data explain %.0f",
            subject->measured_cycles, ceil(bound));
    if (!bounds->vector_bits || bounds->calls || subject->chain_cycles > subject->port_cycles)
        return NULL;
    bool could_be_wider = bounds->vector_bits < subject->manifest->machine.vector_bits &&
                          bounds->arithmetic_cycles >= NEAR_PEAK_SHARE * subject->cycles;
    return pool_printf(subject->strings, "works with %d-bit vectors%s on data in %s",
                       (int)bounds->vector_bits, could_be_wider ? ", not the CPU's widest," : "",
                       ceiling_labels[subject->level]);
}

/* Whether the bounds on its instructions speak for it: it calls nothing, and a measured pace
 * neither lies far from them nor close to a roof of memory that is tighter. */
static bool is_bound_by_core(const struct loop_case *subject)
{
    const struct hot_loop *loop = subject->loop;
    if (!loop->bounds || !loop->knows_data || loop->bounds->calls ||
        loop->bounds->nesting == NESTING_OUTER)
        return false;
    double most = UNEXPLAINED_FACTOR * fmax(subject->core_cycles, subject->memory_cycles) +
                  MISPREDICTION_CYCLES * (double)loop->bounds->branches;
    return subject->measured_cycles <= most &&
           !(subject->level <= CEILING_L3 && subject->memory_cycles > subject->core_cycles &&
             subject->memory_cycles >= NEAR_ROOF_SHARE * subject->cycles);
}

struct verdict verdict_on(const struct loop_case *subject)
{
    struct verdict verdict = {0};
    if (!applies_any(data_rules, COUNT_OF(data_rules), subject, &verdict) &&
        !(is_bound_by_core(subject) &&
          applies_any(core_rules, COUNT_OF(core_rules), subject, &verdict)) &&
        !rule_near_bandwidth(subject, &verdict) && !rule_short_calls(subject, &verdict))
        verdict.what = what_is_known(subject);
    return verdict;
}
