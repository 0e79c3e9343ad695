/* What limits one loop, on which evidence, and what would help. */
#ifndef FIRN_ANALYSIS_FINDINGS_LOOPS_VERDICT_H
#define FIRN_ANALYSIS_FINDINGS_LOOPS_VERDICT_H

#include "analysis/findings/build_flags.h"
#include "analysis/findings/findings.h"
#include "decode/pipeline.h"

#define NEAR_ROOF_SHARE 0.45
#define LEAST_TRIPS 12 /* of a loop that is judged by itself, and not as a part of its nest */

/* A loop, with the cycles of one pass by each account. A figure that is not known is 0. */
struct loop_case {
    const struct hot_loop *loop;
    const struct bounds *bounds; /* zeroed if the code was not studied */
    const struct manifest *manifest;
    const struct pipeline *pipeline;
    struct build_flags flags;
    struct pool *strings;
    bool shares_arrays; /* with another hot loop */

    double clock_hz;
    double port_cycles;   /* to issue, load, store and compute */
    double chain_cycles;  /* less what the next sweep of a short loop overlaps */
    double core_cycles;   /* the most of those two and the divider's */
    double memory_cycles; /* at the roof of `level` */
    enum ceiling_kind level;
    double measured_cycles;
    double cycles; /* the measured ones, or else the most of all bounds */
};

struct verdict {
    const char *cause; /* NULL if the evidence names none */
    const char *what;  /* follows "which": "waits for its divides" */
    const char *advice;
    const char *evidence[MOST_EVIDENCE];
    struct interval saved; /* the share of the loop's time; zeroed if no cure is sure */
    bool is_general;       /* the same remedy serves other functions */
    bool only_joins;       /* the finding of another loop; its own evidence is too weak */
    bool is_contest;       /* of threads for a cache line */
    bool spares_caller;    /* the loop that calls it gains as much */
};

/* Each fills in the verdict and returns true if it sees its cause. */
typedef bool loop_rule(const struct loop_case *subject, struct verdict *verdict);

/* data.c */
loop_rule rule_sharing, rule_denormals, rule_latency, rule_strides, rule_bandwidth,
    rule_near_bandwidth;
/* core.c */
loop_rule rule_gathers, rule_divides, rule_chain, rule_scalar, rule_narrow, rule_short_calls;

PRINTF_LIKE(3)
void verdict_add_evidence(struct verdict *verdict, const struct loop_case *subject,
                          const char *format, ...);
/* The cycles in which a core gets so many bytes from a level. */
double transfer_cycles(const struct loop_case *subject, enum ceiling_kind level, double bytes);

struct loop_case loop_case_of(const struct hot_loop *loop, const struct results *results,
                              struct pool *strings);
/* Without a cause, `what` says what is known all the same, or is NULL. */
struct verdict verdict_on(const struct loop_case *subject);

#endif
