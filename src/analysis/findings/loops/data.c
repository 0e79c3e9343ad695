/* The causes that lie in a loop's data: who else writes it, its values, and where it lies. */
#include <math.h>

#include "analysis/findings/loops/verdict.h"
#include "base/text.h"
#include "base/units.h"

#define LONGEST_SHARING_PASS 300 /* instructions; a longer one hides the line's journey */
#define LEAST_DENORMAL_SHARE 0.25
#define COSTLY_DENORMAL_CYCLES 20
#define LEAST_AWAITED_SHARE 0.3
#define LEAST_WASTED_SHARE 0.4
#define AT_ROOF_SHARE 0.75
#define BAND_PER_STEP 5 /* of a median step that is rounded down to a power of two */
enum {
    LEAST_DENORMAL_WALKS = 3
};

/* A core goes on while its plain stores wait for the line, so these may cost little. Its pace
 * tells. Apart, each update still passes through memory, unless the cure keeps it in a register. */
static struct interval saved_by_unsharing(const struct loop_case *subject)
{
    bool is_atomic = subject->loop->sharing.is_atomic;
    if (subject->measured_cycles <= 0)
        return is_atomic ? (struct interval){0.5, 0.98} : (struct interval){0.35, 0.88};
    double update_cycles = is_atomic ? ATOMIC_LATENCY : LOAD_LATENCY,
           low = 1 - 1.5 * fmax(subject->core_cycles, update_cycles) / subject->measured_cycles,
           high = 1 - 0.7 * subject->core_cycles / subject->measured_cycles;
    return (struct interval){fmax(0, fmin(low, high - 0.45)), fmax(0.3, high)};
}

bool rule_sharing(const struct loop_case *subject, struct verdict *verdict)
{
    const struct sharing *sharing = &subject->loop->sharing;
    if (!sharing->kind || subject->loop->instructions > LONGEST_SHARING_PASS ||
        machine_cpus(&subject->manifest->machine) <= 1)
        return false;
    struct interval saved = saved_by_unsharing(subject);
    if (sharing->kind == SHARING_TRUE)
        *verdict =
            (struct verdict){"lock-contention", "updates one word atomically from several threads",
                             "let each thread count for itself, and add the counts up at the end",
                             .saved = {0.55, 1}};
    else
        *verdict = (struct verdict){
            "false-sharing", "writes to a cache line that another thread writes too",
            "keep each thread's values in a local variable, or 128 bytes apart", .saved = saved};
    verdict->is_contest = true;
    verdict_add_evidence(verdict, subject,
                         "in %.0f%% of %zu samples, %d threads %s %s of one cache line",
                         100 * sharing->share, subject->loop->walks, (int)sharing->threads,
                         sharing->is_atomic ? "make atomic updates to" : "store to",
                         sharing->kind == SHARING_TRUE ? "the same word" : "different bytes");
    return true;
}

/* Sums of denormals cost nothing extra, and AMD's cores take the rest in their stride. */
bool rule_denormals(const struct loop_case *subject, struct verdict *verdict)
{
    const struct hot_loop *loop = subject->loop;
    double share = (double)loop->denormal_walks / fmax(1, (double)loop->checked_walks);
    if (loop->denormal_walks < LEAST_DENORMAL_WALKS || share < LEAST_DENORMAL_SHARE ||
        subject->pipeline->denormal_cycles < COSTLY_DENORMAL_CYCLES ||
        (loop->bounds && !loop->bounds->multiplies && !loop->bounds->divides))
        return false;
    *verdict = (struct verdict){
        "denormals", "computes with denormal numbers",
        subject->flags.is_fortran
            ? "flush them to zero with ieee_set_underflow_mode(.false.) in each thread, or link "
              "with -ffast-math"
            : "flush them to zero with _MM_SET_FLUSH_ZERO_MODE and _MM_SET_DENORMALS_ZERO_MODE in "
              "each thread, or link with -ffast-math",
        .saved = {0.55 * share, fmin(1, share + 0.3)}, .is_general = true};
    verdict_add_evidence(verdict, subject, "%zu of %zu samples have met a denormal operand",
                         loop->denormal_walks, loop->checked_walks);
    verdict_add_evidence(verdict, subject, "such a product takes this CPU about %.0f cycles",
                         subject->pipeline->denormal_cycles);
    return true;
}

/* Some of a loop's streams, taken together. */
struct stream_sum {
    const struct data_stream *largest;
    double awaited_samples, cycles, used_bytes, fetched_bytes;
};

static void add_stream(struct stream_sum *sum, const struct loop_case *subject,
                       const struct data_stream *stream)
{
    if (!sum->largest || stream->range_bytes > sum->largest->range_bytes)
        sum->largest = stream;
    sum->awaited_samples += stream->awaited_samples;
    sum->cycles += transfer_cycles(subject, stream->level, stream->fetched_bytes);
    sum->used_bytes += stream->used_bytes;
    sum->fetched_bytes += stream->fetched_bytes;
}

/* Jumps that stay within what L2 holds, as in a banded matrix, are a sweep with a few fronts. Only
 * a chain of pointers must still wait for each. */
static bool is_scattered(const struct loop_case *subject, const struct data_stream *stream,
                         bool chases)
{
    if (stream->pattern != PATTERN_IRREGULAR || stream->level > (chases ? CEILING_L2 : CEILING_L3))
        return false;
    if (stream->step_bytes <= 0)
        return chases || stream->sweep_rate <= 0;
    return chases ? stream->step_bytes >= 2 * LINE_BYTES
                  : level_holding(subject->manifest, BAND_PER_STEP * stream->step_bytes,
                                  subject->loop->hotspot->team.cores) <= CEILING_L3;
}

bool rule_latency(const struct loop_case *subject, struct verdict *verdict)
{
    const struct hot_loop *loop = subject->loop;
    bool chases = text_equal(subject->bounds->chain, CHAIN_POINTERS);
    struct stream_sum scattered = {0};
    array_each (stream, &loop->streams)
        if (is_scattered(subject, stream, chases))
            add_stream(&scattered, subject, stream);
    double awaited = fmin(1, scattered.awaited_samples / loop->samples);
    if (!scattered.largest ||
        (awaited < LEAST_AWAITED_SHARE &&
         scattered.cycles < fmax(subject->core_cycles, subject->memory_cycles / 2)))
        return false;
    if (scattered.largest->level == CEILING_L2 && awaited < 2 * LEAST_AWAITED_SHARE)
        return false;
    double part = fmin(1, fmax(0.7, awaited + 0.3));
    *verdict = (struct verdict){
        "memory-latency",
        chases ? "follows pointers through scattered memory, one load at a time"
               : "waits for accesses to scattered addresses",
        chases ? "keep the elements in one array, in the order in which they are visited"
               : "sort or renumber the data so that neighbours in time are neighbours in memory; "
                 "prefetching would gain less",
        .saved = chases ? (struct interval){0.5 * part, 1}
                        : (struct interval){0.42 * part, 0.95 * part}};
    verdict_add_evidence(verdict, subject, "its addresses jump about within %s, and come from %s",
                         show_bytes(scattered.largest->range_bytes).text,
                         ceiling_labels[scattered.largest->level]);
    if (awaited > 0)
        verdict_add_evidence(verdict, subject,
                             "%.0f%% of its samples fall right behind those accesses",
                             100 * awaited);
    return true;
}

/* It also steps evenly through as large an array, and copies between the two. */
static bool transposes(const struct hot_loop *loop, const struct data_stream *strided)
{
    array_each (stream, &loop->streams)
        if (stream->pattern == PATTERN_REGULAR && stream->used_bytes >= stream->step_bytes &&
            stream->is_written != strided->is_written &&
            stream->range_bytes > strided->range_bytes / 2)
            return true;
    return false;
}

bool rule_strides(const struct loop_case *subject, struct verdict *verdict)
{
    struct stream_sum strided = {0}, all = {0};
    array_each (stream, &subject->loop->streams) {
        if (stream->level == CEILING_L1)
            continue;
        add_stream(&all, subject, stream);
        if (stream->pattern == PATTERN_REGULAR && stream->used_bytes <= stream->fetched_bytes / 2)
            add_stream(&strided, subject, stream);
    }
    /* A loop of a nest may seem to skip what the others use. */
    if (!strided.largest ||
        (strided.largest->level == CEILING_L2 &&
         (subject->bounds->nesting == NESTING_OUTER || subject->loop->trips < LEAST_TRIPS)))
        return false;
    double step = strided.largest->step_bytes, used = strided.used_bytes / strided.fetched_bytes,
           wasted = strided.cycles * (1 - used) / all.cycles;
    /* No prefetcher follows it across pages, and each access needs another entry of the TLB. */
    double cycles = all.cycles + (step >= 0.5 * PAGE_BYTES ? strided.cycles : 0);
    if (wasted < LEAST_WASTED_SHARE || cycles < subject->core_cycles / 2)
        return false;
    double after = fmax(subject->port_cycles / 2, all.cycles * (1 - wasted)),
           high = fmin(0.99, 1.12 - after / fmax(subject->cycles, cycles));
    bool is_of_fields = step <= 4 * LINE_BYTES;
    *verdict = (struct verdict){
        "strided-access",
        pool_printf(subject->strings, "steps through memory by %s a pass", show_bytes(step).text),
        is_of_fields ? "keep what it uses side by side, as in an array for each field"
        : transposes(subject->loop, strided.largest)
            ? "block the loops, as interchanging them would only move the stride to another array"
        : subject->flags.is_fortran
            ? "interchange the loops so that the first index runs fastest, or block them"
            : "interchange the loops so that the last index runs fastest, or block them",
        .saved = {fmax(0.2 * high, high - 0.52), high}};
    verdict_add_evidence(verdict, subject, "it uses %.0f of every 64 bytes that it fetches there",
                         LINE_BYTES * used);
    verdict_add_evidence(verdict, subject, "those addresses cover %s, and come from %s",
                         show_bytes(strided.largest->range_bytes).text,
                         ceiling_labels[strided.largest->level]);
    return true;
}

static bool judge_bandwidth(const struct loop_case *subject, struct verdict *verdict, double least)
{
    const struct traffic *traffic = &subject->loop->traffic;
    double share = subject->memory_cycles / subject->cycles;
    if (subject->level > CEILING_L3 || !(share >= least))
        return false;
    const char *level = ceiling_labels[subject->level];
    /* With fewer bytes, its instructions would be the limit. */
    double room = fmin(1, fmax(0.3, 1.5 * (1 - subject->port_cycles / 2 / subject->cycles)));
    const struct loop_row *row = subject->loop->row;
    bool is_narrow = row && row->work.arithmetic && !row->work.flops_double;
    *verdict = (struct verdict){
        "memory-bandwidth", pool_printf(subject->strings, "waits for %s", level),
        pool_printf(subject->strings, "%s%s",
                    subject->shares_arrays
                        ? "move fewer bytes: fuse the loops that sweep the same arrays"
                        : "only fewer bytes will help: do more with the data in each sweep",
                    is_narrow ? "" : ", or use narrower types"),
        .is_general = true};
    if (subject->shares_arrays)
        verdict->saved = (struct interval){0.2 * room * fmin(1, share), 0.72 * room};
    else if (!is_narrow)
        verdict->saved = (struct interval){0.1 * room * fmin(1, share), 0.63 * room};
    verdict_add_evidence(verdict, subject, "%s sweeps %s, and gets ~%.0f bytes a pass from %s",
                         subject->loop->hotspot->team.cores > 1 ? "each core" : "it",
                         show_bytes(traffic->footprint_bytes).text, traffic->bytes[subject->level],
                         level);
    const char *roof = quantity_known(ceiling_for(&subject->manifest->ceilings, subject->level, 1))
                           ? "the roof"
                           : "a usual core's roof";
    if (subject->measured_cycles > 0)
        verdict_add_evidence(verdict, subject, "at its pace that is %s%.0f%% of %s",
                             share > 1 ? "at least " : "", 100 * fmin(1, share), roof);
    else
        verdict_add_evidence(verdict, subject,
                             "at %s those take %.1f cycles, and its instructions need %.1f", roof,
                             subject->memory_cycles, subject->core_cycles);
    return true;
}

bool rule_bandwidth(const struct loop_case *subject, struct verdict *verdict)
{
    /* Without its pace, the roof must be the limit by a margin, the more so a cache's. */
    double margin = subject->level == CEILING_DRAM ? 1 : 1.5;
    return (subject->measured_cycles > 0 ||
            subject->memory_cycles >= margin * subject->core_cycles) &&
           judge_bandwidth(subject, verdict, AT_ROOF_SHARE);
}

/* For a loop in whose code no fault is found. */
bool rule_near_bandwidth(const struct loop_case *subject, struct verdict *verdict)
{
    return subject->measured_cycles > 0 && subject->memory_cycles >= subject->port_cycles &&
           judge_bandwidth(subject, verdict, NEAR_ROOF_SHARE);
}
