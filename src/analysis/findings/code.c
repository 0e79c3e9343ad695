/* The diagnoses of hotspots whose loops show no cause, and of the time that has no samples. */
#include <inttypes.h>
#include <math.h>

#include "analysis/findings/diagnoses.h"
#include "analysis/findings/loops/verdict.h"
#include "analysis/roofline/wording.h"
#include "base/text.h"
#include "base/units.h"

#define LEAST_UNKNOWN_SHARE 0.1 /* beside findings that say more */
#define LEAST_OFF_CPU_SHARE 0.2
#define LEAST_OFF_CPU_SECONDS 0.1

static struct finding begin_finding(const struct results *results, const struct hotspot *hotspot,
                                    struct buffer *text)
{
    const char *regime = results->roofline->of_hotspot[hotspot->index].placement.regime;
    buffer_printf(text, "`%s` takes %s of the sampled time", hotspot->label,
                  show_share(hotspot->share.value).text);
    return (struct finding){
        .kind = regime ? regime : "hotspot",
        .hotspot = hotspot,
        .cost_seconds =
            fmax(hotspot->team.busiest_thread_seconds, wall_cost(results, hotspot->seconds.value)),
        .place = place_of_hotspot(hotspot),
    };
}

static void report_imbalance(const struct results *results, struct diagnosis_output *out,
                             const struct hotspot *hotspot)
{
    const struct team *team = &hotspot->team;
    bool is_among_threads = team->busiest_rank == NO_ROW;
    struct buffer text = {0};
    struct finding finding = begin_finding(results, hotspot, &text);
    finding.cause = is_among_threads ? "thread-imbalance" : "rank-imbalance";
    finding.gain_seconds = quantity_measured("gain", team->excess_seconds, UNIT_SECONDS);
    add_evidence(out, &finding, "the busiest %s works %.2f times the mean in it",
                 is_among_threads ? "thread" : "rank", team->imbalance.value);
    if (is_among_threads) {
        buffer_printf(&text,
                      ", and the busiest of its %" PRId64 " threads works %.2f times the mean; "
                      "share its work evenly%s",
                      team->threads, team->imbalance.value,
                      results->openmp->threads ? ", for instance with a dynamic schedule" : "");
        add_promise(out, finding, &text,
                    (struct interval){0.5 * team->excess_seconds, 1.2 * team->excess_seconds});
        return;
    }
    /* The other ranks may have other work meanwhile. */
    buffer_printf(&text,
                  ", and rank %" PRId64 " spends %.2f times the mean in it; share its work evenly",
                  team->busiest_rank, team->imbalance.value);
    add_advice(out, finding, &text, team->imbalance);
}

/* Of the hottest loop that shows no cause. */
static void add_what_is_known(const struct results *results, struct diagnosis_output *out,
                              struct finding *finding)
{
    array_each (loop, results->loops) {
        if (loop->hotspot != finding->hotspot || !loop->row)
            continue;
        struct loop_case subject = loop_case_of(loop, results, out->strings);
        struct verdict verdict = verdict_on(&subject);
        if (verdict.cause)
            continue;
        add_evidence(out, finding, "a loop with %.0f%% of its time %s%s",
                     100 * loop->seconds / loop->hotspot->seconds.value, verdict.what ? "" : "has ",
                     verdict.what ? verdict.what : describe_loop(loop->row, out->strings));
        if (subject.flags.text)
            add_evidence(out, finding, "it was compiled with %s", subject.flags.text);
        return;
    }
}

static void report_unknown(const struct results *results, struct diagnosis_output *out,
                           const struct hotspot *hotspot)
{
    const struct roofline_point *point = &results->roofline->of_hotspot[hotspot->index];
    const struct line_share *top = hotspot->source.lines.count ? hotspot->source.lines.items : NULL;
    struct buffer text = {0};
    struct finding finding = begin_finding(results, hotspot, &text);
    if (top)
        buffer_printf(&text, " (%.0f%% of it on `%s:%" PRId64 "`)", top->share.value * 100,
                      path_base(top->file), top->line);
    add_what_is_known(results, out, &finding);
    buffer_add_text(
        &text, text_equal(point->placement.regime, REGIME_COMPUTE)
                   ? ", and runs near the compute roof; only fewer operations or a lower precision "
                     "will help"
                   : "; the cause is unknown, so see whether its callers could ask less of it");
    add_remark(out, finding, &text);
}

static void report_small_functions(const struct results *results, struct diagnosis_output *out,
                                   const struct cost *cost)
{
    const struct pivot *pivot = &results->profile->run->pivot;
    size_t place = (size_t)(cost - results->costs->items) + 1;
    double explained = 0, largest = 0;
    array_each (function, &pivot->functions) {
        if (results->costs->of_function[function->id] != place)
            continue;
        explained += out->explained_seconds[function->id];
        largest = fmax(largest, results->profile->by_function[function->id].weight);
    }
    /* In a short run, even a large function has too few samples to be ranked. */
    if (explained > cost->seconds.value / 2 || largest > cost->seconds.value / 4)
        return;
    struct buffer text = {0};
    buffer_printf(&text, "%s of the sampled time is spent ", show_share(cost->share.value).text);
    cost_add_text(&text, cost);
    buffer_printf(&text, "; %s", cost->advice);
    add_remark(out,
               (struct finding){"library", .cost_seconds = wall_cost(results, cost->seconds.value)},
               &text);
}

void diagnose_hotspots(const struct results *results, struct diagnosis_output *out)
{
    double least_unknown = out->findings.count ? LEAST_UNKNOWN_SHARE : 0;
    array_each (cost, results->costs) {
        if (cost->kind == COST_SMALL_FUNCTIONS && is_worth_a_finding(cost) &&
            cost->share.value >= least_unknown)
            report_small_functions(results, out, cost);
        if (cost->kind != COST_OWN || !is_worth_a_finding(cost))
            continue;
        const struct hotspot *hotspot = cost->hotspot;
        int64_t busiest = hotspot->team.busiest_rank;
        bool is_uneven = text_equal(results->roofline->of_hotspot[hotspot->index].placement.regime,
                                    REGIME_IMBALANCE),
             is_told = busiest == NO_ROW ? out->has_explained[PART_OPENMP_WAIT] ||
                                               !is_work_uneven(out, hotspot->team.excess_seconds)
                                         : out->late_rank != NO_ROW; /* any other rank waits */
        if (is_uneven && !is_told)
            report_imbalance(results, out, hotspot);
        else if (!is_uneven && cost->share.value >= least_unknown &&
                 out->explained_seconds[hotspot->function->id] < hotspot->seconds.value / 2)
            report_unknown(results, out, hotspot);
    }
}

/* For a run without the states of threads. */
void diagnose_off_cpu(const struct results *results, struct diagnosis_output *out)
{
    struct quantity waiting = results->split->parts[PART_OFF_CPU].seconds;
    if (results->states->are_known)
        return;
    double share = waiting.value / results->accounting->sampled.wall_seconds.value;
    waiting.value = share * results->accounting->recorded_seconds;
    if (!(share >= LEAST_OFF_CPU_SHARE && waiting.value >= LEAST_OFF_CPU_SECONDS))
        return;
    struct buffer text = {0};
    buffer_printf(&text,
                  "No thread%s runs during %s of the wall time, which the hotspots do not show; "
                  "look for sleeps, slow I/O, or other jobs on the same CPUs",
                  results->profile->region.selection.phase ? " of the phase" : "",
                  show_share(share).text);
    add_advice(out, (struct finding){"off-cpu", .cost_seconds = waiting.value}, &text, waiting);
}

/* Time in the kernel that has no samples would else pass unremarked. */
void diagnose_unsampled_kernel(const struct results *results, struct diagnosis_output *out)
{
    const struct time_share *kernel = &results->split->parts[PART_KERNEL];
    if (results->profile->agent.sees_kernel || out->has_explained_faults ||
        !(kernel->share.value >= LEAST_OFF_CPU_SHARE &&
          kernel->seconds.value >= LEAST_OFF_CPU_SECONDS))
        return;
    struct buffer text = {0};
    buffer_printf(&text,
                  "%s of the time is spent in the kernel, where this user may not sample; "
                  "--sampler timer charges it to the code that caused it",
                  show_share(kernel->share.value).text);
    add_advice(
        out,
        (struct finding){"kernel", .cost_seconds = kernel->seconds.value / sampled_ranks(results)},
        &text, kernel->seconds);
}
