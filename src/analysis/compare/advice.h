/* The gains that the base run's findings expected, beside the one that was obtained. */
#ifndef FIRN_ANALYSIS_COMPARE_ADVICE_H
#define FIRN_ANALYSIS_COMPARE_ADVICE_H

#include "analysis/compare/costs.h"

#define FATE_GONE "gone"
#define FATE_SMALLER "smaller"
#define FATE_REMAINS "remains"

struct finding_fate {
    const struct finding *finding;
    const char *fate; /* in the new run */
    bool is_counted;  /* it is gone or smaller, and about the job itself */
};

struct advice_outcome {
    ARRAY(struct finding_fate) findings; /* those that expect a gain */
    struct interval expected_seconds;    /* of those that are counted; else zeroed */
    double obtained_seconds;
    double own_seconds; /* the same without the time lost to other jobs, where that matters */
    const char *text;   /* NULL without such findings */
};

/* Both sides are measured. Borrows the base's findings. */
struct advice_outcome advice_outcome_of(const struct side sides[SIDES],
                                        const cost_change_list *costs, double obtained_seconds,
                                        double own_seconds, struct pool *strings);
/* Whether a finding about the job itself is gone. */
bool has_cured_any(const struct advice_outcome *outcome);

#endif
