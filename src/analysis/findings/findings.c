/* The few things worth the reader's time: each a sentence with its evidence, what to try, and the
 * most that the run could gain. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "analysis/steps.h"
#include "base/text.h"
#include "base/units.h"

#define LEAST_SHARE 0.05
#define LEAST_OFF_CPU_SHARE 0.2
#define LEAST_OFF_CPU_SECONDS 0.1
enum {
    MAX_FINDINGS = 5
};

void add_finding(struct analysis *analysis, struct finding finding, struct buffer *text,
                 struct quantity evidence)
{
    double gain_seconds =
        quantity_known(finding.gain_seconds) ? finding.gain_seconds.value : finding.cost_seconds;
    struct quantity gain =
        quantity_from("gain_seconds", fmin(gain_seconds, analysis->wall_seconds.value),
                      UNIT_SECONDS, evidence, analysis->wall_seconds);
    buffer_printf(text, " (up to %s to gain).", show_seconds(gain.value).text);
    finding.text = pool_take(&analysis->strings, text);
    finding.gain_seconds = quantity_doubt(gain, "it is an upper bound");
    *array_push(&analysis->findings) = finding;
}

void add_cost(struct buffer *text, const struct cost *cost)
{
    buffer_add_text(text, cost->activity ? cost->activity : "in");
    if (cost->name)
        buffer_printf(text, "%s `%s`", cost->activity ? " under" : "", cost->name);
}

/* CPU time that several threads share costs less than its sum in wall time. */
static double wall_cost(const struct analysis *analysis, double cpu_seconds)
{
    double on_cpu = analysis->sampled.wall_seconds.value -
                    quantity_or_zero(analysis->split[PART_OFF_CPU].seconds);
    return cpu_seconds * fmin(1, on_cpu / analysis->sampled.cpu_seconds.value) /
           fmax(1, analysis->sampled.ranks);
}

static void add_where(struct buffer *text, const struct hotspot *hotspot)
{
    const struct line_share *top = hotspot->lines.items;
    if (hotspot->lines.count)
        buffer_printf(text, " (%.0f%% of it on `%s:%" PRId64 "`)", top->share.value * 100,
                      path_base(top->file), top->line);
}

/* The share of its time that would go if it reached its roof; for one at a memory roof, the peak.
 */
static double headroom(const struct hotspot *hotspot)
{
    const struct placement *placement = &hotspot->placement;
    struct quantity limit = text_equal(placement->regime, REGIME_MEMORY)
                                ? placement->roofs[placement->peak]
                                : placement->attainable;
    return fmax(0, 1 - hotspot->achieved.value / limit.value);
}

static void find_in_hotspot(struct analysis *analysis, const struct hotspot *hotspot)
{
    const char *regime = hotspot->placement.regime;
    struct finding finding = {
        .kind = regime ? regime : "hotspot",
        .hotspot = hotspot,
        .cost_seconds =
            fmax(hotspot->busiest_thread_seconds, wall_cost(analysis, hotspot->seconds.value)),
    };
    struct buffer text = {0};
    buffer_printf(&text, "`%s` takes %s of the sampled time", hotspot->label,
                  show_share(hotspot->share.value).text);
    if (text_equal(regime, REGIME_IMBALANCE)) {
        if (hotspot->busiest_rank == NO_ROW)
            buffer_printf(&text,
                          ", and the busiest of its %" PRId64 " threads works %.2f times the mean; "
                          "share its iterations evenly, for instance with a dynamic schedule",
                          hotspot->threads, hotspot->imbalance.value);
        else
            buffer_printf(&text,
                          ", and rank %" PRId64
                          " spends %.2f times the mean in it; share its work evenly",
                          hotspot->busiest_rank, hotspot->imbalance.value);
        finding.gain_seconds = quantity_measured("gain", hotspot->excess_seconds, UNIT_SECONDS);
        add_finding(analysis, finding, &text, hotspot->imbalance);
        return;
    }
    add_where(&text, hotspot);
    if (regime) {
        buffer_printf(&text, " and is %s at %s%s", regime,
                      hotspot->achieved.quality == QUALITY_ESTIMATED ? "~" : "",
                      show_flop_rate(hotspot->achieved.value).text);
        finding.gain_seconds =
            quantity_measured("gain", finding.cost_seconds * headroom(hotspot), UNIT_SECONDS);
    } else if (hotspot->advice) {
        buffer_printf(&text, ", in a loop with %s", hotspot->loop_text);
    }
    buffer_printf(&text, "; %s",
                  hotspot->advice        ? hotspot->advice
                  : hotspot->lines.count ? "start there"
                                         : "see whether its callers could ask less of it");
    add_finding(analysis, finding, &text, regime ? hotspot->achieved : hotspot->seconds);
}

static void find_in_library(struct analysis *analysis, const struct cost *cost)
{
    struct buffer text = {0};
    buffer_printf(&text, "%s of the sampled time is spent ", show_share(cost->share.value).text);
    add_cost(&text, cost);
    buffer_printf(&text, "; %s", cost->advice);
    /* As an upper bound, a rank's work is taken to be one thread's; waiting never is. */
    bool shared = cost->part == PART_OPENMP_WAIT || cost->part == PART_MPI;
    double seconds = shared || !cost->by_rank ? wall_cost(analysis, cost->seconds.value) : 0;
    for (size_t rank = 0; !shared && cost->by_rank && rank < analysis->ranks.count; rank++)
        seconds = fmax(seconds, cost->by_rank[rank]);
    add_finding(analysis,
                (struct finding){"library", .hotspot = cost->hotspot, .cost_seconds = seconds},
                &text, cost->seconds);
}

static void find_waiting(struct analysis *analysis)
{
    struct quantity waiting = analysis->split[PART_OFF_CPU].seconds;
    double share = waiting.value / analysis->sampled.wall_seconds.value;
    waiting.value = share * analysis->totals.recorded_seconds;
    if (!(share >= LEAST_OFF_CPU_SHARE && waiting.value >= LEAST_OFF_CPU_SECONDS))
        return;
    struct buffer text = {0};
    buffer_printf(&text,
                  "No thread runs during %s of the wall time, which the hotspots do not show; "
                  "look for sleeps, slow I/O, or other jobs on the same CPUs",
                  show_share(share).text);
    add_finding(analysis, (struct finding){"off-cpu", .cost_seconds = waiting.value}, &text,
                waiting);
}

/* Time in the kernel that has no samples would else pass unremarked. */
static void find_unseen_kernel(struct analysis *analysis)
{
    const struct time_share *kernel = &analysis->split[PART_KERNEL];
    if (analysis->totals.agent.sees_kernel || !(kernel->share.value >= LEAST_OFF_CPU_SHARE &&
                                                kernel->seconds.value >= LEAST_OFF_CPU_SECONDS))
        return;
    struct buffer text = {0};
    buffer_printf(&text,
                  "%s of the time is spent in the kernel, where this user may not sample; "
                  "--sampler timer charges it to the code that caused it",
                  show_share(kernel->share.value).text);
    add_finding(analysis,
                (struct finding){"kernel", .cost_seconds = kernel->seconds.value /
                                                           fmax(1, analysis->sampled.ranks)},
                &text, kernel->seconds);
}

static int by_falling_cost(const void *a_pointer, const void *b_pointer)
{
    const struct finding *a = a_pointer, *b = b_pointer;
    int order = COMPARE(b->cost_seconds, a->cost_seconds);
    return order ? order : strcmp(a->text, b->text);
}

void analyse_findings(struct analysis *analysis)
{
    array_each (cost, &analysis->costs) {
        if (!(cost->share.value >= LEAST_SHARE) || !is_above_floor(analysis, cost))
            continue;
        if (cost->part == PART_MPI && quantity_known(analysis->balance.communication_efficiency))
            continue; /* the ranks' findings tell more */
        if (cost->activity)
            find_in_library(analysis, cost);
        else
            find_in_hotspot(analysis, cost->hotspot);
    }
    find_in_ranks(analysis);
    find_in_nodes(analysis);
    find_waiting(analysis);
    find_unseen_kernel(analysis);
    array_sort(&analysis->findings, by_falling_cost);
    if (analysis->findings.count > MAX_FINDINGS)
        analysis->findings.count = MAX_FINDINGS;
    if (analysis->nodes.energy_text)
        *array_push(&analysis->findings) =
            (struct finding){"energy", analysis->nodes.energy_text,
                             .gain_seconds = quantity_unavailable("gain_seconds", UNIT_SECONDS,
                                                                  "it is a fact, and no advice")};
}
