/* The few things worth the reader's time: each a sentence with its evidence, what to try, and what
 * the run could gain. */
#ifndef FIRN_ANALYSIS_FINDINGS_FINDINGS_H
#define FIRN_ANALYSIS_FINDINGS_FINDINGS_H

#include "analysis/findings/results.h"

enum {
    MOST_EVIDENCE = 5
};

struct finding {
    const char *kind, *text;
    const struct hotspot *hotspot; /* may be NULL */
    double cost_seconds;           /* in wall time; findings are sorted by it, largest first */
    struct quantity gain_seconds;  /* unavailable for a fact that is no advice */
    const char *cause;             /* NULL where the evidence names none */
    struct source_place place;
    const char *evidence[MOST_EVIDENCE]; /* NULL after the last */
    struct interval expected_seconds;    /* the gain in wall time; zeroed where none is expected */
    bool leads; /* its gain is likely, and not only a bound, so it comes before the others */
};

/* In a full list, it replaces the last. */
void evidence_append(const char *evidence[MOST_EVIDENCE], const char *text);

/* The advice that promises most, then the costliest of the rest, and then the facts. */
typedef ARRAY(struct finding) finding_list;

/* Runs every diagnosis. */
finding_list findings_of(const struct results *results, struct pool *strings);

/* The first few pieces of advice, and all the facts. */
finding_list foremost_findings(const finding_list *all);

#endif
