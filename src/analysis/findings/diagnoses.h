/* A diagnosis reads the results, and adds a finding for each case of its cause that it sees. */
#ifndef FIRN_ANALYSIS_FINDINGS_DIAGNOSES_H
#define FIRN_ANALYSIS_FINDINGS_DIAGNOSES_H

#include "analysis/findings/findings.h"

struct diagnosis_output {
    finding_list findings;
    struct pool *strings;
    struct quantity wall_seconds; /* of the run; no gain can be larger */
};

typedef void diagnosis(const struct results *results, struct diagnosis_output *out);

/* Ends the sentence in `text` with the gain, and frees `text`. The gain is the finding's
 * gain_seconds if set, or else its cost_seconds, and is no surer than `evidence`. */
void add_advice(struct diagnosis_output *out, struct finding finding, struct buffer *text,
                struct quantity evidence);
/* Frees the text. */
void add_fact(struct diagnosis_output *out, const char *kind, struct buffer *text);

/* code.c */
diagnosis diagnose_hotspots, diagnose_libraries, diagnose_off_cpu, diagnose_unsampled_kernel;
/* ranks.c */
diagnosis diagnose_late_rank, diagnose_communication;
/* Whether the busiest rank holds the others up by enough to speak of. */
bool has_late_rank(const struct balance *balance);
/* nodes.c */
diagnosis diagnose_idle_gpus, diagnose_unused_gpus, diagnose_throttled_gpu, diagnose_energy;

#endif
