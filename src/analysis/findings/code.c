/* The diagnoses of the code: its hotspots, the libraries that it calls, and the time that has no
 * samples. */
#include <inttypes.h>
#include <math.h>

#include "analysis/findings/diagnoses.h"
#include "base/text.h"
#include "base/units.h"

#define LEAST_SHARE 0.05
#define LEAST_OFF_CPU_SHARE 0.2
#define LEAST_OFF_CPU_SECONDS 0.1

/* CPU time that several threads share costs less than its sum in wall time. */
static double wall_cost(const struct results *results, double cpu_seconds)
{
    double on_cpu = results->accounting->sampled.wall_seconds.value;
    if (!results->states->are_known)
        on_cpu -= quantity_or_zero(results->split->parts[PART_OFF_CPU].seconds);
    return cpu_seconds * fmin(1, on_cpu / results->accounting->sampled.cpu_seconds.value) /
           fmax(1, results->accounting->sampled.ranks);
}

static void add_where(struct buffer *text, const struct hotspot *hotspot)
{
    const struct line_share *top = hotspot->source.lines.items;
    if (top && hotspot->source.lines.count)
        buffer_printf(text, " (%.0f%% of it on `%s:%" PRId64 "`)", top->share.value * 100,
                      path_base(top->file), top->line);
}

/* The share of a hotspot's time that reaching its roof would save. A memory-bound one is held
 * against the compute peak instead. */
static double headroom(const struct roofline_point *point)
{
    const struct placement *placement = &point->placement;
    struct quantity limit = text_equal(placement->regime, REGIME_MEMORY)
                                ? placement->roofs[placement->peak]
                                : placement->attainable;
    return fmax(0, 1 - point->achieved.value / limit.value);
}

static void find_in_hotspot(const struct results *results, struct diagnosis_output *out,
                            const struct hotspot *hotspot)
{
    const struct roofline_point *point = &results->roofline->of_hotspot[hotspot->index];
    const char *regime = point->placement.regime;
    const struct line_share *top = hotspot->source.lines.items;
    bool is_among_threads = hotspot->team.busiest_rank == NO_ROW;
    if (text_equal(regime, REGIME_IMBALANCE) &&
        (is_among_threads ? out->has_explained[PART_OPENMP_WAIT]
                          : out->late_rank == hotspot->team.busiest_rank))
        return;
    struct finding finding = {
        .kind = regime ? regime : "hotspot",
        .hotspot = hotspot,
        .cost_seconds =
            fmax(hotspot->team.busiest_thread_seconds, wall_cost(results, hotspot->seconds.value)),
        .place = {hotspot->function->name, top ? top->file : NULL, top ? top->line : 0},
    };
    struct buffer text = {0};
    buffer_printf(&text, "`%s` takes %s of the sampled time", hotspot->label,
                  show_share(hotspot->share.value).text);
    if (text_equal(regime, REGIME_IMBALANCE)) {
        finding.cause = is_among_threads ? "thread-imbalance" : "rank-imbalance";
        add_evidence(out, &finding, "the busiest %s works %.2f times the mean in it",
                     is_among_threads ? "thread" : "rank", hotspot->team.imbalance.value);
        if (is_among_threads)
            buffer_printf(&text,
                          ", and the busiest of its %" PRId64 " threads works %.2f times the mean; "
                          "share its iterations evenly, for instance with a dynamic schedule",
                          hotspot->team.threads, hotspot->team.imbalance.value);
        else
            buffer_printf(&text,
                          ", and rank %" PRId64
                          " spends %.2f times the mean in it; share its work evenly",
                          hotspot->team.busiest_rank, hotspot->team.imbalance.value);
        finding.gain_seconds =
            quantity_measured("gain", hotspot->team.excess_seconds, UNIT_SECONDS);
        add_advice(out, finding, &text, hotspot->team.imbalance);
        return;
    }
    add_where(&text, hotspot);
    if (regime) {
        buffer_printf(&text, " and is %s at %s%s", regime,
                      point->achieved.quality == QUALITY_ESTIMATED ? "~" : "",
                      show_flop_rate(point->achieved.value).text);
        finding.gain_seconds =
            quantity_measured("gain", finding.cost_seconds * headroom(point), UNIT_SECONDS);
    } else if (point->advice) {
        buffer_printf(&text, ", in a loop with %s", point->loop_text);
    }
    buffer_printf(&text, "; %s",
                  point->advice                 ? point->advice
                  : hotspot->source.lines.count ? "start there"
                                                : "see whether its callers could ask less of it");
    add_advice(out, finding, &text, regime ? point->achieved : hotspot->seconds);
}

static void find_in_library(const struct results *results, struct diagnosis_output *out,
                            const struct cost *cost)
{
    struct buffer text = {0};
    buffer_printf(&text, "%s of the sampled time is spent ", show_share(cost->share.value).text);
    cost_add_text(&text, cost);
    buffer_printf(&text, "; %s", cost->advice);
    /* As an upper bound, a rank's work is taken to be one thread's; waiting never is. */
    bool shared = cost->part == PART_OPENMP_WAIT || cost->part == PART_MPI;
    double seconds = shared || !cost->by_rank ? wall_cost(results, cost->seconds.value) : 0;
    double of_no_rank = cost->seconds.value; /* its caller is known from other ranks or phases */
    for (size_t rank = 0; !shared && cost->by_rank && rank < results->ranks->count; rank++) {
        seconds = fmax(seconds, cost->by_rank[rank]);
        of_no_rank -= cost->by_rank[rank];
    }
    if (!shared && cost->by_rank)
        seconds += fmax(0, of_no_rank) / fmax(1, results->accounting->sampled.ranks);
    add_advice(out,
               (struct finding){"library", .hotspot = cost->hotspot, .cost_seconds = seconds,
                                .place.function = cost->name},
               &text, cost->seconds);
}

static bool is_worth_a_finding(const struct cost *cost)
{
    return cost->share.value >= LEAST_SHARE && cost->is_above_floor;
}

void diagnose_hotspots(const struct results *results, struct diagnosis_output *out)
{
    array_each (cost, results->costs)
        if (cost->kind == COST_OWN && is_worth_a_finding(cost))
            find_in_hotspot(results, out, cost->hotspot);
}

/* Leaves the time in MPI to the diagnoses in ranks.c, if the ranks' efficiencies are known. */
void diagnose_libraries(const struct results *results, struct diagnosis_output *out)
{
    bool knows_ranks = quantity_known(results->balance->communication_efficiency);
    array_each (cost, results->costs)
        if (cost->kind != COST_OWN && is_worth_a_finding(cost) &&
            !(cost->part == PART_MPI && knows_ranks) && !out->has_explained[cost->part] &&
            !(out->has_explained_faults && cost->kernel_seconds > cost->seconds.value / 2) &&
            !(cost->part == PART_OPENMP_WAIT && results->openmp->threads))
            find_in_library(results, out, cost);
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
        (struct finding){"kernel", .cost_seconds = kernel->seconds.value /
                                                   fmax(1, results->accounting->sampled.ranks)},
        &text, kernel->seconds);
}
