#include "analysis/compare/advice.h"

#include <math.h>

#include "base/text.h"
#include "base/units.h"

#define SMALLER_SHARE 0.8

/* The function of such a finding only tells where most of its cause is. */
#define CAUSES_OF_WHOLE_JOB \
    "busy-node oversubscription input-stall gil-contention serial-section rank-imbalance"
/* But for an imbalance, findings of these kinds promise a share of some code's CPU time. */
#define KINDS_ON_CODE "hotspot library python " REGIME_LATENCY " " REGIME_MEMORY " " REGIME_COMPUTE

static bool has_cause_among(const struct finding *finding, const char *patterns)
{
    return finding->cause && text_matches_any(finding->cause, patterns);
}

static bool is_about_other_jobs(const struct finding *finding)
{
    return text_equal(finding->cause, "busy-node");
}

static bool is_same_case(const struct finding *finding, const struct finding *later)
{
    return text_equal(finding->place.function, later->place.function) ||
           (later->expected_seconds.high > 0 && has_cause_among(later, CAUSES_OF_WHOLE_JOB));
}

/* The gain from code also shrinks if less of it lies on the critical path, which is no cure. */
static bool is_code_as_slow(const struct finding *finding, const cost_change_list *costs)
{
    if (!text_matches_any(finding->kind, KINDS_ON_CODE) || has_cause_among(finding, "*-imbalance"))
        return false;
    double seconds[SIDES] = {0};
    array_each (cost, costs) {
        bool is_meant = is_cost_of(cost, finding->place.function) ||
                        (finding->hotspot && is_cost_of(cost, finding->hotspot->function->name));
        for (int side = 0; side < SIDES && is_meant && !cost->is_waiting; side++)
            seconds[side] += cost->seconds[side];
    }
    return seconds[BASE] > 0 && seconds[NEW] >= SMALLER_SHARE * seconds[BASE];
}

/* A cure may rename the function, or move the largest part of a cause to another. */
static const char *fate_of(const struct finding *finding, const finding_list *later,
                           const cost_change_list *costs)
{
    double same = NAN, alike = NAN, before = finding->expected_seconds.high;
    array_each (other, later) {
        if (!text_equal(other->cause, finding->cause))
            continue;
        alike = fmax(alike, other->expected_seconds.high);
        if (is_same_case(finding, other))
            same = fmax(same, other->expected_seconds.high);
    }
    if (!isnan(alike) && is_code_as_slow(finding, costs))
        return FATE_REMAINS;
    if (!isnan(same))
        return same >= SMALLER_SHARE * before ? FATE_REMAINS : FATE_SMALLER;
    return alike >= SMALLER_SHARE * before && alike <= before / SMALLER_SHARE ? FATE_REMAINS
                                                                              : FATE_GONE;
}

/* The words before "that range". A thread also waits longer for one that has no CPU, so other jobs
 * may have stretched the base's expected gains as much as its wall time. */
static const char *verdict_on(const struct advice_outcome *outcome, const struct analysis *base)
{
    struct interval expected = outcome->expected_seconds;
    double lost_share =
        was_preempted(base) ? preempted_seconds(base) / base->accounting.wall_seconds.value : 0;
    if (outcome->own_seconds >= expected.low)
        return outcome->own_seconds > expected.high ? "above" : "within";
    return outcome->own_seconds >= (1 - lost_share) * expected.low ? "which may have inflated"
                                                                   : "below";
}

static const char *describe(const struct advice_outcome *outcome, const struct analysis *base,
                            struct pool *strings)
{
    size_t own = 0, followed = 0;
    array_each (row, &outcome->findings) {
        own += !is_about_other_jobs(row->finding);
        followed += row->is_counted;
    }
    const char *gain = pool_printf(strings, "%s %s%s", outcome->own_seconds < 0 ? "lost" : "gained",
                                   show_seconds(fabs(outcome->own_seconds)).text,
                                   outcome->own_seconds != outcome->obtained_seconds
                                       ? " without the time lost to other jobs"
                                       : "");
    bool was_busy = own < outcome->findings.count;
    if (!own)
        return pool_printf(strings, "Only busy-node expected a gain; the run has %s.", gain);
    if (!followed)
        return pool_printf(strings, "%s finding that expected a gain remains; the run has %s.",
                           was_busy ? "Apart from busy-node, every" : "Every", gain);
    return pool_printf(
        strings, "%s %s gone or smaller expected %s to %s; the run has %s, %s that range.",
        was_busy ? "Apart from busy-node, the" : "The",
        followed == 1 ? "finding that is" : "findings that are",
        show_seconds(outcome->expected_seconds.low).text,
        show_seconds(outcome->expected_seconds.high).text, gain, verdict_on(outcome, base));
}

struct advice_outcome advice_outcome_of(const struct side sides[SIDES],
                                        const cost_change_list *costs, double obtained_seconds,
                                        double own_seconds, struct pool *strings)
{
    const struct analysis *base = sides[BASE].measured;
    struct advice_outcome outcome = {.obtained_seconds = obtained_seconds,
                                     .own_seconds = own_seconds};
    struct interval sum = {0};
    array_each (finding, &base->findings) {
        if (finding->expected_seconds.high <= 0)
            continue;
        const char *fate = fate_of(finding, &sides[NEW].measured->all_findings, costs);
        bool is_counted = !text_equal(fate, FATE_REMAINS) && !is_about_other_jobs(finding);
        *array_push(&outcome.findings) = (struct finding_fate){finding, fate, is_counted};
        if (is_counted) {
            sum.low += finding->expected_seconds.low;
            sum.high += finding->expected_seconds.high;
        }
    }
    double wall = base->accounting.wall_seconds.value;
    outcome.expected_seconds = (struct interval){fmin(sum.low, wall), fmin(sum.high, wall)};
    if (outcome.findings.count && isfinite(obtained_seconds))
        outcome.text = describe(&outcome, base, strings);
    return outcome;
}

bool has_cured_any(const struct advice_outcome *outcome)
{
    array_each (row, &outcome->findings)
        if (row->is_counted && text_equal(row->fate, FATE_GONE))
            return true;
    return false;
}
