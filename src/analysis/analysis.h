/* What a run means: a pure function of its pivot, machine and thresholds. Every view renders this
 * one result, down to its sentences. Names inside a sentence stand between backticks. */
#ifndef FIRN_ANALYSIS_ANALYSIS_H
#define FIRN_ANALYSIS_ANALYSIS_H

#include "analysis/card/card.h"
#include "analysis/parallel/parallel.h"
#include "analysis/roofline/roofline.h"
#include "base/statistics.h"
#include "comm/timings.h"
#include "run/quantity.h"
#include "run/run.h"

struct pivot_totals {
    double samples, sampled_seconds;
    double lost_samples, lost_share; /* the share counts throttled time too */
    double effective_samples;        /* so many of equal weight would be as exact */
    double late_samples;
    double stacks, cut_stacks, lost_stacks, merged_stacks;
    double recorded_seconds;    /* from the first launch to the last record */
    struct collector_row agent; /* a sampling one that stands for all; else zeroed */
};

struct line_share {
    const char *file;
    int64_t line;
    double samples;
    struct quantity share; /* of the hotspot */
};

struct inline_share {
    const char *name, *file;
    double samples;
    struct quantity share; /* of the hotspot */
};

struct caller {
    const char *name;
    int64_t function; /* NO_ROW when unknown */
    double seconds;
    struct quantity share; /* of the hotspot */
};

struct source_line {
    int64_t line;
    const char *text;
    double samples; /* with those of the calls inlined there */
    double share;   /* of the hotspot */
};

struct source_block {
    const char *file, *note;
    ARRAY(struct source_line) lines;
};

#define METHOD_ANCHORED "anchored"
#define METHOD_WINDOWS "windows"

/* How the counted copy found a hotspot's FLOPs. */
struct copy_estimate {
    const char *method; /* NULL if it did not */
    size_t episodes;
    struct interval flops, achieved; /* where the truth lies */
    double masked_share;
};

struct hotspot {
    const struct function_row *function;
    const char *id, *module;
    const char *label;  /* its name, with its file or module if it has a namesake */
    const char *remedy; /* what would raise its resolution; NULL at `line` */
    double samples;
    bool is_inside_mpi;
    int64_t threads;
    struct quantity seconds, share, inclusive_share, imbalance;
    struct interval share_interval;
    double busiest_thread_seconds;
    int64_t hosts;         /* on which it ran; its cores and its rate are those of one */
    int64_t busiest_rank;  /* NO_ROW unless the imbalance is one among ranks */
    double excess_seconds; /* of that rank, or of the busiest thread, over the mean */

    double cores; /* that it kept busy at once */
    struct quantity flops, achieved, intensity;
    struct copy_estimate counted;
    bool dram_basis;             /* its intensity is per DRAM byte, not per byte loaded or stored */
    enum ceiling_kind own_level; /* the memory that it works from */
    struct placement placement;
    const struct loop_row *loop; /* the hottest, or NULL */
    double loop_share;
    const char *placement_text;
    const char *loop_text, *advice; /* may be NULL */

    ARRAY(struct line_share) lines; /* by falling share; system headers count as their call site */
    ARRAY(struct inline_share) inline_frames;
    ARRAY(struct caller) callers;
    ARRAY(struct source_block) source;
    const char *source_reason; /* why there is no text; else NULL */
};

/* Node 0 is the root. A node comes after its parent. */
struct call_node {
    int64_t parent;
    int64_t function; /* NO_ROW for the root and the stand-ins for unknown callers */
    const char *name;
    double seconds, own_seconds;
};

enum time_part {
    PART_COMPUTE,
    PART_MPI,
    PART_OPENMP_WAIT,
    PART_IO,
    PART_KERNEL,
    PART_UNSAMPLED,
    PART_OFF_CPU,
    PART_COUNT,
};

struct time_share {
    const char *key, *label;
    struct quantity seconds, share;
};

struct cost_piece {
    int64_t function;
    double seconds;
};

/* Time in the user's own terms: in one of their hotspots, or in a library on their behalf. */
struct cost {
    const char *name;              /* the user's function; NULL when the stack shows none */
    const struct hotspot *hotspot; /* that function's, or NULL */
    const char *activity, *advice; /* of the library; NULL for the function's own time */
    enum time_part part;
    struct quantity seconds, share;
    double kernel_seconds;
    ARRAY(struct cost_piece) pieces;
    float *by_bin;   /* its seconds over the timeline; NULL for a minor cost */
    double *by_rank; /* likewise */
};

struct finding {
    const char *kind, *text;
    const struct hotspot *hotspot; /* may be NULL */
    double cost_seconds;           /* in wall time; findings fall by it */
    struct quantity gain_seconds;
};

/* The kernel's accounting of the ranks that were sampled; of a serial run, all of it. */
struct sampled_accounts {
    double ranks, hosts;
    struct quantity wall_seconds, cpu_seconds; /* summed over ranks */
    double system_seconds;
};

/* What the nodes' sensors tell. */
struct node_report {
    struct source source;
    struct scope scope;
    struct card card;
    bool has_card, is_telling; /* the second, unless the run is too short for them */
    struct quantity energy;
    const char *energy_text; /* NULL without one */
    double unread_seconds;   /* the longest that a rank went on after its node's last reading */
    double late_gpu_seconds; /* the longest from a node's first reading to that of its GPUs */
};

struct trace_report {
    const char *text; /* NULL without a trace */
    double calls, span_seconds;
    timing_list transfers, collectives; /* by falling total time */
};

struct analysis {
    const struct run *run;
    struct pool strings;

    const char *sampler; /* "perf", "timer" or "none" */
    struct pivot_totals totals;
    bool complete;
    struct quantity wall_seconds, cpu_seconds, sampled_seconds;
    struct sampled_accounts sampled;
    int64_t hosts;
    struct quantity coverage;    /* sampled over CPU time */
    struct quantity utilisation; /* of the allocation */
    struct quantity total_flops, total_dram_bytes;
    const char *outcome_text, *coverage_text;

    struct time_share split[PART_COUNT];
    ARRAY(struct hotspot) hotspots; /* by falling share */
    struct {
        int64_t functions;
        double samples;
        struct quantity seconds, share;
    } others; /* under the floor */
    struct {
        struct quantity seconds, share;
    } inside_mpi; /* the sum of those hotspots */
    ARRAY(struct call_node) call_tree;
    ARRAY(struct cost) costs; /* by falling share */
    ARRAY(struct finding) findings;
    ARRAY(struct rank_summary) ranks; /* by number; one for a serial run */
    struct balance balance;
    struct communication mpi;
    const char *mpi_doubt; /* why the time in MPI may be more than was counted, or NULL */
    struct timeline timeline;
    float *sampled_by_bin;
    ARRAY(struct counter_summary) counters;
    ARRAY(struct counter_ratio) ratios;
    struct node_report nodes;
    struct trace_report trace;
    ARRAY(const char *) gaps; /* what this report does not say */

    struct hotspot **hotspot_of_function;
};

/* Borrows the run. */
void analyse(struct analysis *analysis, const struct run *run);
void analysis_free(struct analysis *analysis);
/* NULL for NO_ROW and for a function under the floor. */
struct hotspot *analysis_hotspot(const struct analysis *analysis, int64_t function);
bool is_above_floor(const struct analysis *analysis, const struct cost *cost);

#endif
