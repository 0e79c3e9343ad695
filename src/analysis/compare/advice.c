#include "analysis/compare/advice.h"

#include <math.h>

#include "base/text.h"
#include "base/units.h"

#define SMALLER_SHARE 0.8

/* A cure may rename the function, or move the largest part of a cause to another. */
static const char *fate_of(const struct finding *finding, const finding_list *later)
{
    double same = 0, alike = 0;
    array_each (other, later) {
        if (!text_equal(other->cause, finding->cause))
            continue;
        alike = fmax(alike, other->expected_seconds.high);
        if (text_equal(other->place.function, finding->place.function))
            same = fmax(same, other->expected_seconds.high);
    }
    double left = same > 0 ? same : alike;
    if (left >= SMALLER_SHARE * finding->expected_seconds.high &&
        (same > 0 || left <= finding->expected_seconds.high / SMALLER_SHARE))
        return FATE_REMAINS;
    return same > 0 ? FATE_SMALLER : FATE_GONE;
}

static const char *describe(const struct advice_outcome *outcome, size_t followed,
                            struct pool *strings)
{
    struct interval expected = outcome->expected_seconds;
    double obtained = outcome->obtained_seconds;
    const char *gain = pool_printf(strings, "%s %s", obtained < 0 ? "lost" : "gained",
                                   show_seconds(fabs(obtained)).text);
    if (!followed)
        return pool_printf(strings, "Every finding that expected a gain remains; the run has %s.",
                           gain);
    return pool_printf(strings,
                       "%s gone or smaller expected %s to %s; the run has %s, %s that range.",
                       followed == 1 ? "The finding that is" : "The findings that are",
                       show_seconds(expected.low).text, show_seconds(expected.high).text, gain,
                       obtained < expected.low    ? "below"
                       : obtained > expected.high ? "above"
                                                  : "within");
}

struct advice_outcome advice_outcome_of(const struct analysis *base, const struct analysis *new,
                                        double obtained_seconds, struct pool *strings)
{
    struct advice_outcome outcome = {.obtained_seconds = obtained_seconds};
    size_t followed = 0;
    array_each (finding, &base->findings) {
        if (finding->expected_seconds.high <= 0)
            continue;
        const char *fate = fate_of(finding, &new->findings);
        *array_push(&outcome.findings) = (struct finding_fate){finding, fate};
        if (text_equal(fate, FATE_REMAINS))
            continue;
        followed++;
        outcome.expected_seconds.low += finding->expected_seconds.low;
        outcome.expected_seconds.high =
            fmin(base->accounting.wall_seconds.value,
                 outcome.expected_seconds.high + finding->expected_seconds.high);
    }
    if (outcome.findings.count && isfinite(obtained_seconds))
        outcome.text = describe(&outcome, followed, strings);
    return outcome;
}
