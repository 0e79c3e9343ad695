/* The causes that lie in a loop's instructions. */
#include <math.h>

#include "analysis/findings/loops/verdict.h"
#include "base/text.h"
#include "base/units.h"

#define CLEARLY 1.4 /* times another bound, for one to be the limit */
#define LEAST_CHAIN_CYCLES 3
#define LONG_BODY 80 /* instructions; compilers seldom vectorise a longer one unaided */
#define SHORT_CALL_PASS 60
#define LEAST_GATHER_SHARE 0.35
#define NEARLY_ALL 0.8
#define SKIPPED_BYTES 32
#define LEAST_USEFUL_SHARE 0.15
#define USUAL_VECTOR_BITS 256 /* compilers stop here by default */

/* The share of its time that a loop saves if a pass comes to take so many cycles. */
static double saved_at(const struct loop_case *subject, double cycles)
{
    double before = fmax(subject->cycles, subject->core_cycles);
    return fmax(0, fmin(0.98, 1 - fmax(cycles, 0.7 * subject->memory_cycles) / before));
}

static void add_flags(struct verdict *verdict, const struct loop_case *subject)
{
    if (subject->flags.text)
        verdict_add_evidence(verdict, subject, "it was compiled with %s", subject->flags.text);
}

/* Compilers pass over the directive in silence unless a flag asks for it. */
static const char *simd_directive(const struct loop_case *subject, const char *clause)
{
    return pool_printf(subject->strings, "%s simd%s%s",
                       subject->flags.is_fortran ? "!$omp" : "#pragma omp", clause,
                       subject->flags.obeys_simd ? "" : " and -fopenmp-simd");
}

static void add_pace(struct verdict *verdict, const struct loop_case *subject)
{
    if (subject->measured_cycles > 0)
        verdict_add_evidence(verdict, subject, "a pass is measured at ~%s",
                             show_seconds(subject->measured_cycles / subject->clock_hz).text);
}

/* The rules on data have ruled out that they wait for memory. Microcode against Gather Data
 * Sampling makes them slower than single loads on many of Intel's cores, as they are on AMD's. */
bool rule_gathers(const struct loop_case *subject, struct verdict *verdict)
{
    const struct hot_loop *loop = subject->loop;
    double share = loop->gather_samples / loop->samples;
    if (share < LEAST_GATHER_SHARE)
        return false;
    double high = subject->measured_cycles > 0
                      ? fmin(share + 0.1, saved_at(subject, subject->port_cycles))
                      : share;
    *verdict =
        (struct verdict){"gathers",
                         "waits for gather or scatter instructions",
                         "compile with -mtune=generic for single loads instead, or with "
                         "-mno-gather where the compiler has that flag",
                         .saved = {fmax(0, high - 0.5), high},
                         .is_general = true,
                         .only_joins = !loop->knows_data || loop->followed_share < NEARLY_ALL};
    verdict_add_evidence(verdict, subject,
                         "%.0f%% of its samples fall right behind them, though their addresses do "
                         "not miss the caches much",
                         100 * share);
    add_flags(verdict, subject);
    return true;
}

static const char *advice_on_divides(const struct loop_case *subject)
{
    const struct bounds *bounds = subject->bounds;
    if (bounds->integer_divides)
        return "use a divisor that is a constant or a power of two, or a counter that wraps round";
    if (bounds->fixed_divisors)
        return "multiply by the reciprocal, worked out once before the loop";
    if (bounds->divides > 1)
        return "bring its quotients to one denominator, or reuse a reciprocal";
    return subject->loop->row->work.flops_double
               ? "no cure is sure: keep the results that repeat, compare squares in place of "
                 "roots, or use single precision"
               : "no cure is sure: keep the results that repeat, or compare squares in place of "
                 "roots";
}

/* A scalar loop with one root or quotient that it needs is better served by vectors. */
bool rule_divides(const struct loop_case *subject, struct verdict *verdict)
{
    const struct bounds *bounds = subject->bounds;
    bool is_avoidable = bounds->fixed_divisors || bounds->integer_divides,
         is_in_chain = bounds->chain_divides && subject->chain_cycles > bounds->divider_cycles;
    double cycles = is_in_chain ? subject->chain_cycles : bounds->divider_cycles;
    if (cycles < CLEARLY * subject->port_cycles || cycles < 0.75 * subject->core_cycles ||
        (is_in_chain && !is_avoidable))
        return false;
    struct verdict vectors = {0};
    if (!is_avoidable && (bounds->divides == 1 || bounds->rare_calls) &&
        rule_scalar(subject, &vectors))
        return false;
    double count = (double)bounds->divides,
           avoided = bounds->integer_divides
                         ? 1
                         : fmax((double)bounds->fixed_divisors, count - 1) / count,
           rest = is_in_chain ? cycles / 3 : fmax(subject->port_cycles, subject->chain_cycles),
           likely = saved_at(subject, fmax(rest, (1 - avoided) * cycles));
    *verdict = (struct verdict){"divides", "waits for the divider", advice_on_divides(subject)};
    if (avoided > 0 || (bounds->streams && subject->loop->row->work.flops_double))
        verdict->saved = (struct interval){0.55 * likely, fmin(0.98, fmax(0.55, likely + 0.2))};
    verdict_add_evidence(
        verdict, subject, "%d %s take%s %.0f cycles of a pass, and its other instructions %.1f",
        (int)count,
        bounds->integer_divides ? (count > 1 ? "integer divides" : "integer divide")
        : count > 1             ? "divides and roots"
                                : "divide or root",
        count > 1 ? "" : "s", cycles, subject->port_cycles);
    if (bounds->fixed_divisors)
        verdict_add_evidence(
            verdict, subject, "%s not change in the loop",
            bounds->fixed_divisors == 1
                ? "a divisor does"
                : pool_printf(subject->strings, "%d divisors do", (int)bounds->fixed_divisors));
    add_pace(verdict, subject);
    return true;
}

/* A compiler that may not reorder a sum multiplies in vectors, and still adds lane by lane. */
static bool is_all_in_vectors(const struct loop_case *subject)
{
    const struct work *work = &subject->loop->row->work;
    return work->vector_arithmetic == work->arithmetic;
}

static const char *advice_on_chain(const struct loop_case *subject, bool has_more_work)
{
    if (text_equal(subject->bounds->chain, CHAIN_POINTERS))
        return "keep the elements in an array, or follow several lists side by side";
    if (text_equal(subject->bounds->chain, CHAIN_RECURRENCE))
        return has_more_work ? "work on several independent rows or series side by side, or take "
                               "operations out of the chain"
                             : "only a shorter chain, or other work beside it, would help";
    if (is_all_in_vectors(subject) || subject->flags.reorders_sums)
        return "sum into several local variables, and add those up at the end";
    return pool_printf(subject->strings,
                       "sum into several local variables, or allow reordering with %s",
                       simd_directive(subject, " reduction"));
}

bool rule_chain(const struct loop_case *subject, struct verdict *verdict)
{
    const struct bounds *bounds = subject->bounds;
    double rest = fmax(subject->port_cycles, bounds->divider_cycles);
    if (subject->chain_cycles <
            fmax(LEAST_CHAIN_CYCLES, CLEARLY * fmax(rest, subject->memory_cycles)) ||
        (bounds->branches && subject->loop->trips < LEAST_TRIPS)) /* it may be mispredicted */
        return false;
    bool is_sum = text_equal(bounds->chain, CHAIN_REDUCTION),
         has_more_work =
             bounds->streams || bounds->indirect_accesses || bounds->nesting == NESTING_INNER;
    *verdict = (struct verdict){"dependency-chain",
                                is_sum ? "waits for each step of a sum before the next"
                                       : "needs each pass's result for the next",
                                advice_on_chain(subject, has_more_work)};
    verdict->is_general = !has_more_work;
    if (has_more_work)
        verdict->saved =
            (struct interval){0.55 * saved_at(subject, rest), saved_at(subject, rest / 4)};
    verdict_add_evidence(verdict, subject,
                         "a chain of %d operation%s takes %.0f cycles a pass, and all else %.1f",
                         (int)bounds->chain_operations, bounds->chain_operations == 1 ? "" : "s",
                         bounds->chain_cycles, rest);
    add_pace(verdict, subject);
    add_flags(verdict, subject);
    return true;
}

static bool has_plain_streams(const struct hot_loop *loop)
{
    bool skips = loop->bounds && loop->bounds->branches; /* and so steps unevenly */
    array_each (stream, &loop->streams)
        if (skips ? stream->step_bytes <= 0 || stream->step_bytes > SKIPPED_BYTES
                  : stream->pattern != PATTERN_REGULAR || stream->used_bytes < stream->step_bytes)
            return false;
    return loop->streams.count > 0 && loop->followed_share >= NEARLY_ALL;
}

static bool could_be_wider(const struct loop_case *subject)
{
    const struct bounds *bounds = subject->bounds;
    return !bounds->has_recurrence && !bounds->indirect_accesses && bounds->exits == 1 &&
           (bounds->branches || subject->loop->trips >= LEAST_TRIPS);
}

static double lanes_of(const struct loop_case *subject)
{
    return USUAL_VECTOR_BITS / (subject->loop->row->work.flops_double ? 64.0 : 32.0);
}

static const char *missing_flags(const struct loop_case *subject)
{
    const struct build_flags *flags = &subject->flags;
    bool lacks_level = flags->are_known && flags->level != '3' && flags->level != 'f' &&
                       (flags->is_gnu || flags->level != '2'),
         lacks_cpu = !subject->bounds->is_avx && subject->loop->row->work.arithmetic &&
                     !flags->names_cpu && subject->manifest->machine.vector_bits > 128;
    if (!lacks_level && !(lacks_cpu && subject->bounds->branches))
        return NULL;
    return !lacks_level ? "-march=native" : lacks_cpu ? "-O3 -march=native" : "-O3";
}

static bool may_overlap(const struct hot_loop *loop)
{
    array_each (stream, &loop->streams)
        if (stream->is_written)
            return loop->streams.count > 1;
    return false;
}

/* NULL if nothing is seen that would have stopped the compiler. */
static const char *advice_on_scalar(const struct loop_case *subject)
{
    const struct build_flags *flags = &subject->flags;
    const struct bounds *bounds = subject->bounds;
    const char *missing = missing_flags(subject), *directive = simd_directive(subject, "");
    struct buffer text = {0};
    if (flags->forbids_vectors)
        return "compile it without the flag that forbids vectors";
    if (bounds->rare_calls && subject->loop->row->work.square_roots && !flags->ignores_errno)
        buffer_printf(&text, "compile with %s%s-fno-math-errno, as each root now checks for errors",
                      missing ? missing : "", missing ? " " : "");
    else if (missing)
        buffer_printf(&text, "compile with %s", missing);
    const char *joint = text.size ? ", and " : "";
    if (bounds->branches)
        buffer_printf(&text, "%swork out both cases of its branch and select one, under %s", joint,
                      directive);
    else if (bounds->chain && !flags->reorders_sums)
        buffer_printf(&text, "%sallow its sums to be reordered with %s", joint,
                      simd_directive(subject, " reduction"));
    else if (!text.size && may_overlap(subject->loop))
        buffer_printf(&text, "%sif its arrays do not overlap, say so with %s%s",
                      flags->are_known ? "" : "compile with -O3 if you do not yet, and ", directive,
                      flags->is_fortran ? "" : ", or pass them as restrict parameters");
    else if (!text.size && !flags->are_known)
        buffer_add_text(&text, "compile with -O3 if you do not yet");
    return text.size ? pool_take(subject->strings, &text) : NULL;
}

bool rule_scalar(const struct loop_case *subject, struct verdict *verdict)
{
    const struct bounds *bounds = subject->bounds;
    const struct hot_loop *loop = subject->loop;
    if (bounds->vector_bits || !could_be_wider(subject) || !has_plain_streams(loop) ||
        bounds->integer_divides || loop->row->work.uncounted ||
        (bounds->branches && !loop->row->work.arithmetic))
        return false;
    /* Intel's dividers do two lanes at once, at any width. */
    double divider_lanes =
               fmin(lanes_of(subject),
                    lanes_of(subject) * subject->pipeline->divider_bits / USUAL_VECTOR_BITS),
           high = saved_at(subject, fmax(subject->port_cycles / (2 * lanes_of(subject)),
                                         bounds->divider_cycles / (1.4 * divider_lanes)));
    const char *advice = advice_on_scalar(subject);
    if (high < LEAST_USEFUL_SHARE || !advice)
        return false;
    bool is_doubtful = loop->instructions > LONG_BODY;
    *verdict = (struct verdict){"not-vectorised", "works on one number at a time", advice,
                                .saved = {is_doubtful ? 0 : fmax(0.2 * high, high - 0.53),
                                          is_doubtful ? fmin(high, 0.6) : high},
                                .is_general = true};
    verdict_add_evidence(verdict, subject,
                         "its instructions are scalar, though it steps evenly through %zu array%s "
                         "and no pass needs the one before",
                         loop->streams.count, loop->streams.count == 1 ? "" : "s");
    add_flags(verdict, subject);
    add_pace(verdict, subject);
    return true;
}

bool rule_narrow(const struct loop_case *subject, struct verdict *verdict)
{
    const struct bounds *bounds = subject->bounds;
    int64_t widest = subject->manifest->machine.vector_bits;
    bool is_by_choice = subject->flags.text && strstr(subject->flags.text, "vector-width=128");
    if (bounds->vector_bits != 128 || widest <= 128 || (bounds->is_avx && !is_by_choice) ||
        (bounds->chain && !is_all_in_vectors(subject)) || !could_be_wider(subject) ||
        !has_plain_streams(subject->loop))
        return false;
    double divider_gain = subject->pipeline->divider_bits > 128 ? 2 : 1,
           high = saved_at(subject, fmax(fmax(subject->port_cycles, subject->chain_cycles) / 4.5,
                                         bounds->divider_cycles / divider_gain));
    if (high < LEAST_USEFUL_SHARE)
        return false;
    *verdict = (struct verdict){
        "narrow-vectors",
        pool_printf(subject->strings, "uses 128 bits of the CPU's %d-bit vectors", (int)widest),
        is_by_choice               ? "compile it without -mprefer-vector-width=128"
        : subject->flags.names_cpu ? "replace its SSE intrinsics by wider ones, or by plain code"
                                   : "compile with -march=native",
        .saved = {fmax(0.15 * high, high - 0.53), high}, .is_general = true};
    verdict_add_evidence(verdict, subject, "its instructions are %s, and its data lies in %s",
                         bounds->is_avx ? "128 bits wide" : "those of SSE, without AVX or FMA",
                         ceiling_labels[subject->level]);
    add_flags(verdict, subject);
    add_pace(verdict, subject);
    return true;
}

/* A function without a loop of its own, which a tight loop calls. A sample that keeps falling on
 * one instruction shows a stall that inlining would not cure. */
bool rule_short_calls(const struct loop_case *subject, struct verdict *verdict)
{
    const struct hot_loop *loop = subject->loop;
    if (loop->row || loop->samples < 0.9 * loop->hotspot->samples || !loop->knows_data ||
        loop->instructions > SHORT_CALL_PASS || loop->trips < LEAST_TRIPS ||
        loop->hottest_samples > 0.75 * loop->samples)
        return false;
    bool blocks_vectors = has_plain_streams(loop);
    *verdict = (struct verdict){
        blocks_vectors ? "not-vectorised" : "short-calls",
        "is a short function that a loop calls for each element",
        subject->flags.has_lto
            ? "let the compiler inline it, as with the attribute always_inline"
            : "let the compiler inline it: define it where it is used, or build with -flto",
        .saved = blocks_vectors ? (struct interval){0.4, 0.92} : (struct interval){0.05, 0.55},
        .is_general = true,
        .spares_caller = true};
    verdict_add_evidence(verdict, subject, "a pass with its call has only %.0f instructions",
                         loop->instructions);
    add_flags(verdict, subject);
    return true;
}
