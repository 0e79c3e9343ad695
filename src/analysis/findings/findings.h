/* The few things worth the reader's time: each a sentence with its evidence, what to try, and the
 * most that the run could gain. */
#ifndef FIRN_ANALYSIS_FINDINGS_FINDINGS_H
#define FIRN_ANALYSIS_FINDINGS_FINDINGS_H

#include "analysis/findings/results.h"

struct finding {
    const char *kind, *text;
    const struct hotspot *hotspot; /* may be NULL */
    double cost_seconds;           /* in wall time; findings are sorted by it, largest first */
    struct quantity gain_seconds;  /* unavailable for a fact that is no advice */
};

/* The costliest advice, and then the facts. */
typedef ARRAY(struct finding) finding_list;

/* Runs every diagnosis. */
finding_list findings_of(const struct results *results, struct pool *strings);

#endif
