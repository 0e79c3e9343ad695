/* The gains that the base run's findings expected, beside the one that was obtained. */
#ifndef FIRN_ANALYSIS_COMPARE_ADVICE_H
#define FIRN_ANALYSIS_COMPARE_ADVICE_H

#include "analysis/analysis.h"

#define FATE_GONE "gone"
#define FATE_SMALLER "smaller"
#define FATE_REMAINS "remains"

struct finding_fate {
    const struct finding *finding;
    const char *fate; /* in the new run */
};

struct advice_outcome {
    ARRAY(struct finding_fate) findings; /* those that expect a gain */
    struct interval expected_seconds;    /* of those that are gone or smaller; else zeroed */
    double obtained_seconds;
    const char *text; /* NULL without such findings */
};

/* Borrows both. */
struct advice_outcome advice_outcome_of(const struct analysis *base, const struct analysis *new,
                                        double obtained_seconds, struct pool *strings);

#endif
