/* A diagnosis reads the results, and adds a finding for each case of its cause that it sees. */
#ifndef FIRN_ANALYSIS_FINDINGS_DIAGNOSES_H
#define FIRN_ANALYSIS_FINDINGS_DIAGNOSES_H

#include "analysis/findings/findings.h"
#include "analysis/gains/gains.h"

#define LEAST_FINDING_SHARE 0.05 /* of the sampled time */

struct diagnosis_output {
    finding_list findings;
    struct pool *strings;
    struct quantity wall_seconds; /* of the run; no gain can be larger */
    double least_seconds;         /* that are worth a finding */
    double leading_seconds;       /* of expected gain, which put a finding before the remarks */
    /* Parts of the split whose cause an earlier diagnosis has named, so that it is told once. */
    bool has_explained[PART_COUNT];
    bool has_explained_faults;
    int64_t late_rank;         /* likewise, a rank whose lateness is; or NO_ROW */
    double *explained_seconds; /* of each function's own time */
    double contested_seconds;  /* of wall time, in which threads contend for a cache line */
    struct gains *gains;
};

/* For each location, the least and the most of its time that a remedy saves, as shares. */
struct saving {
    double *low, *high;
    bool is_any;
};

struct saving saving_new(const struct pivot *pivot);
void saving_set(struct saving *saving, int64_t location, struct interval shares);
void saving_free(struct saving *saving);

typedef void diagnosis(const struct results *results, struct diagnosis_output *out);

/* Ends the sentence in `text` with the gain, and frees `text`. The gain is the finding's
 * gain_seconds if set, or else its cost_seconds, and is no surer than `evidence`. */
void add_advice(struct diagnosis_output *out, struct finding finding, struct buffer *text,
                struct quantity evidence);
/* Like add_advice, with the range in which the gain is expected to lie. It is cut to the run's
 * length, and to at most half of that in width. */
void add_promise(struct diagnosis_output *out, struct finding finding, struct buffer *text,
                 struct interval expected_seconds);
/* Like add_promise, with the wall time that follows from the saving. Without any, it promises
 * nothing. */
void add_saving(struct diagnosis_output *out, struct finding finding, struct buffer *text,
                const struct saving *saving);
/* For time that no known remedy would save: its sentence names no gain. */
void add_remark(struct diagnosis_output *out, struct finding finding, struct buffer *text);
PRINTF_LIKE(3)
void add_evidence(struct diagnosis_output *out, struct finding *finding, const char *format, ...);
/* Whether so much wall time is worth a finding. */
bool is_notable(const struct diagnosis_output *out, double seconds);
/* Threads do not win a contested cache line equally often, so one is late though their work is
 * even. Whether the busiest is later than that explains. */
bool is_work_uneven(const struct diagnosis_output *out, double excess_seconds);
/* A region goes by the function that holds it. */
struct source_place host_of(struct diagnosis_output *out, struct source_place place);
/* Frees the text. */
void add_fact(struct diagnosis_output *out, const char *kind, struct buffer *text);

/* shared.c */
/* At least 1. */
double sampled_ranks(const struct results *results);
/* The CPUs that a rank's threads can use side by side. */
double cpus_of_rank(const struct results *results);
/* CPU time that several threads share costs less than its sum in wall time. */
double wall_cost(const struct results *results, double cpu_seconds);
/* The most that threads could gain if they all ran side by side. */
double idle_capacity(const struct results *results, const struct diagnosis_output *out);
/* For which all threads together have waited for a CPU. */
double preempted_thread_seconds(const struct results *results);

/* What something costs the job that takes each rank some wall time. A rank that would wait for the
 * others anyway gains the job nothing. */
struct hold_up {
    double seconds; /* in the rank that it holds up most */
    double gain;
    int64_t late_rank; /* that it makes late, or NO_ROW */
};

struct hold_up hold_up_of(const struct results *results, const double *held_by_rank);
bool is_worth_a_finding(const struct cost *cost);
struct source_place place_of_hotspot(const struct hotspot *hotspot);
/* Such as "1.2 s (30% of the wall time)". */
const char *share_of_run(const struct diagnosis_output *out, double seconds);
/* Appends nothing if the place is unknown. */
void add_place(struct buffer *text, const char *lead, struct source_place place);

/* waits.c */
diagnosis diagnose_locks, diagnose_barriers, diagnose_blocking;
/* python.c */
diagnosis diagnose_input_stall, diagnose_gil, diagnose_interpreter, diagnose_packages;
/* threads.c */
diagnosis diagnose_busy_node, diagnose_oversubscription, diagnose_openmp;
/* memory.c */
diagnosis diagnose_page_faults, diagnose_growth, diagnose_first_touch;
/* code.c */
diagnosis diagnose_hotspots, diagnose_off_cpu, diagnose_unsampled_kernel;
/* libraries.c, builds.c and loops/diagnosis.c */
diagnosis diagnose_libraries, diagnose_known_libraries, diagnose_builds, diagnose_loops;
/* ranks.c */
diagnosis diagnose_failed_launches, diagnose_late_rank, diagnose_communication;
/* Appends "; rank 0 waits ...". */
void add_who_waits(struct buffer *text, const struct results *results);
/* gpu.c */
diagnosis diagnose_gpu_idling, diagnose_gpu_late_rank, diagnose_gpu_communication,
    diagnose_gpu_copies, diagnose_gpu_kernel;
/* nodes.c */
diagnosis diagnose_idle_gpus, diagnose_unused_gpus, diagnose_throttled_gpu, diagnose_energy;

#endif
