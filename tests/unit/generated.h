/* Runs that never happened, so that their truth is known. A test writes each rank's journal, and
 * the run is then ingested and analysed as a real one is. All code lies in subject.c. */
#ifndef GENERATED_H
#define GENERATED_H

#include "analysis/analysis.h"
#include "base/clock.h"
#include "wire/journal.h"

#define SUBJECT_MODULE 0
#define PERIOD_NS NS_PER_MS

#define ADD(generated, type_name, member, ...) \
    journal_add((generated)->journal, &(struct record){type_name, .member = {__VA_ARGS__}})

struct generated {
    struct run run;
    struct analysis analysis;
    struct journal_writer *journal; /* of the rank in hand */
    int64_t ranks;
};

/* Where a function of subject.c begins in its file. */
int64_t offset_of(const char *function);

/* Frees the run before it, if any. */
void generated_begin(struct generated *generated, int64_t ranks);
void generated_begin_rank(struct generated *generated, int64_t rank, const char *sampler);
/* Opens a bucket, and the samples of its first thread. */
void generated_bucket(struct generated *generated, int64_t start_ns, int64_t end_ns, int64_t lost);
/* Each stands for PERIOD_NS. */
void generated_samples(struct generated *generated, const char *function, int64_t count);
void generated_end_rank(struct generated *generated, int64_t wall_ns, int64_t cpu_ns);
void generated_analyse(struct generated *generated);

/* Fails the test if the function is none. */
const struct hotspot *generated_hotspot(const struct generated *generated, const char *function);
const struct roofline_point *generated_point(const struct generated *generated,
                                             const char *function);
/* NULL if the analysis has none of this kind. */
const struct finding *generated_finding(const struct generated *generated, const char *kind);

#endif
