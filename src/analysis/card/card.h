/* The job card: the facts of a job's telemetry. One computation over raw samples, whatever their
 * source. Nothing here is rounded, unless the rounding decides something. */
#ifndef FIRN_ANALYSIS_CARD_CARD_H
#define FIRN_ANALYSIS_CARD_CARD_H

#include "telemetry/scope.h"

enum {
    PERCENTILE_COUNT = 5, /* the 5th, 25th, 50th, 75th and 95th */
    P5 = 0,
    P25,
    P50,
    P75,
    P95,
    MOST_LISTED_KEYS = 16,
    TOP_KERNELS = 10,
};

extern const int percentile_ranks[PERCENTILE_COUNT];

struct statistics {
    double n, mean, min, max, cv;
    double percentiles[PERCENTILE_COUNT];
    bool is_sketch;
};

/* The names of the rows that other analyses read. */
#define ROW_GPU_UTILIZATION "rocm_utilization_percentage"
#define ROW_GPU_POWER "rocm_average_socket_power_watts"
#define ROW_TOTAL_ENERGY "omnistat_vendor_energy_joules"
#define ROW_GPU_ENERGY "omnistat_vendor_accel_energy_joules"
#define ROW_CPU_ENERGY "omnistat_vendor_cpu_energy_joules"
#define ROW_MEMORY_ENERGY "omnistat_vendor_memory_energy_joules"

/* What a row, or a comparison, is about. */
struct subject {
    const char *source, *label, *name, *unit;
};

/* The value of one node or GPU. Either `instance` or `card` may be NULL. */
struct keyed_value {
    const char *instance, *card;
    double value;
    double peak; /* of a gauge's samples */
    /* What gaps have taken from the value, judged by the other devices at those times. NaN if too
     * much is missing to compare it. */
    double correction;
};

typedef ARRAY(struct keyed_value) keyed_list;

/* How much of what a row or a check should have had is there. */
struct coverage {
    const char *source, *label;
    bool has_data, is_of_gpus;
    int64_t devices;      /* the GPUs or nodes that are expected */
    int64_t reporting;    /* those with any sample */
    double share;         /* the share of the devices' time that samples cover */
    double counted_share; /* the share for which a counter's growth is known, gaps included */
    int64_t dropped;      /* readings that could not be true */
};

struct data_gap {
    const char *instance;
    struct span span;        /* from the last sample before it to the first after */
    bool is_of_gpus;         /* else of the node */
    text_list cards;         /* empty if the GPUs' names are not known */
    ARRAY(size_t) coverages; /* indices of the coverages with this gap; empty for all */
};

/* A gauge over time, with a value for each of the card's bins: NaN where it has no sample. */
struct gauge_plot {
    double *min, *mean, *max;
    struct keyed_value *lowest, *highest; /* the devices that had `min` and `max` */
};

struct gauge_row {
    struct subject subject;
    struct statistics statistics;
    text_list metrics;      /* that it was read from */
    double cores;           /* for the CPU row, the mean number of cores of a node; else 0 */
    struct gauge_plot plot; /* if plots were asked for */
    size_t order, coverage;
};

struct counter_row {
    struct subject subject;
    double total;     /* of what was counted; see card_total_is_known */
    double estimated; /* the part of `total` that was filled in, at resets and bad readings */
    double doubtful;  /* how far `total` may be off, where readings contradict each other */
    int64_t resets;
    text_list metrics;
    size_t order, coverage;
};

struct hardware_row {
    const char *counter;
    double total; /* scaled to all the time and all GPUs */
    double span_seconds, series;
    double time_coverage, gpu_coverage;
    bool monotonic;
};

struct flops_row {
    const char *precision, *kind;
    double total, span_seconds;
    bool estimated, monotonic;
};

struct kernel_row {
    const char *name;
    double duration_ns, dispatches;
};

enum axis {
    BY_NODE,
    BY_GPU_ID,
    BY_GPU,
    AXIS_COUNT,
};

enum family {
    FAMILY_ROWS,
    FAMILY_HARDWARE,
    FAMILY_KERNELS,
};

/* One value for each node, GPU or GPU's position. */
struct comparison {
    enum family family;
    enum axis axis;
    struct subject subject;
    const char *reduction, *item; /* the item is the hardware counter or the kernel */
    int order;
    keyed_list keys;
    struct statistics statistics;
    const struct keyed_value *least, *most;
    bool varies; /* by more than the threshold */
    bool varies_without_gaps;
    bool is_only_screened; /* it is searched for outliers, but never listed */
};

/* A key that is far from the rest of a comparison. */
struct outlier {
    const struct comparison *comparison;
    const struct keyed_value *key;
    double median; /* of all keys, corrected like its own value */
    bool is_high;
    bool is_robust; /* by median and spread; else only an extreme beyond the quartiles' fences */
};

enum severity {
    SEVERITY_OK,
    SEVERITY_UNKNOWN,    /* there were no data */
    SEVERITY_INCOMPLETE, /* nothing was found, but some GPUs or times had no data */
    SEVERITY_INFO,
    SEVERITY_WARNING,
    SEVERITY_CRITICAL,
};

extern const char *const severity_names[];

enum check_kind {
    CHECK_RAS,
    CHECK_THERMAL,
    CHECK_PUSH_EXCEEDED,
    CHECK_PUSH_TREND,
    CHECK_XID,
    CHECK_THROTTLE,
    CHECK_GPU_LOST,
    CHECK_ROW_REMAP,
    CHECK_PCIE,
    CHECK_HANG,
    CHECK_REPORTING,
    CHECK_COUNT,
};

struct check_spec {
    const char *name, *title;
};

extern const struct check_spec check_specs[CHECK_COUNT];

struct check {
    bool has_data;
    enum severity status;
    size_t coverage; /* its index, plus 1; or 0 */
};

/* What an indicator of CHECK_REPORTING is named for. */
enum silence {
    SILENCE_STOPPED, /* this and the next two: of a GPU or a whole node */
    SILENCE_PAUSED,
    SILENCE_NEVER,
    SILENCE_GPUS_STOPPED, /* while their node went on */
    SILENCE_NO_GPUS,
    SILENCE_FEWER_GPUS,
    SILENCE_FEWER_NODES,
    SILENCE_FROZEN, /* its exporter repeats old values */
    SILENCE_COUNT,
};

extern const char *const silence_names[SILENCE_COUNT];

struct indicator {
    enum check_kind kind;
    enum severity severity;
    const char *name, *instance, *card;
    double value;     /* a count, the peak, the second half's mean, an error's code, or a share */
    double other;     /* for pushes: how many nodes exceeded, or the first half's mean */
    struct span span; /* when it first showed; for a hang or a silence, until when */
};

struct collection {
    int64_t reporting_nodes, nodes_with_gaps, gaps;
    double activation_stagger, deactivation_stagger;
    double mean_seconds, least_seconds, most_seconds;
};

struct annotation {
    const char *text;
    struct span span;
    double seconds; /* the time for which it held */
};

struct merit {
    const char *name, *instance;
    double min, max, last, points;
};

enum card_part {
    CARD_OVERVIEW = 1,
    CARD_STATS = 2,
    CARD_HEALTH = 4,
    CARD_PLOTS = 8,
};

#define DEFAULT_CV_THRESHOLD 0.05

struct card_options {
    unsigned parts;
    double cv_threshold;
    bool verbose;
    struct span axis; /* of the plots; zeroed for the job's window */
};

struct card {
    struct scope *scope;
    struct card_options options;

    int64_t gpus;        /* 0 if unknown */
    int64_t shared_gpus; /* that other jobs used at the same time */
    text_list gpu_types, drivers, vbios_versions, architectures;
    ARRAY(struct annotation) annotations; /* one for each distinct text */
    ARRAY(struct annotation) phases;      /* one for each stretch in which a text held */
    ARRAY(struct merit) merits;

    ARRAY(struct gauge_row) gauges;
    ARRAY(struct counter_row) counters;
    ARRAY(struct coverage) coverages;
    ARRAY(struct hardware_row) hardware;
    ARRAY(struct flops_row) flops;
    ARRAY(struct kernel_row) kernels; /* by falling duration */
    double dispatches, kernel_ns, dropped_dispatches;
    ARRAY(struct comparison) comparisons; /* in the order in which they are listed */
    ARRAY(struct outlier) outliers;
    struct span axis;
    size_t bins;

    struct collection collection;
    ARRAY(struct indicator) indicators;
    ARRAY(struct data_gap) gaps; /* by time */
    struct check checks[CHECK_COUNT];
    enum severity status;
    struct pool strings;
};

/* Borrows the scope. The card is void if the source has failed. */
void card_compute(struct card *card, struct scope *scope, struct card_options options);
void card_free(struct card *card);
/* About how many metrics card_compute will fetch. */
size_t card_fetch_count(const struct source *source);
/* Each is NULL if the card has no such row. */
const struct gauge_row *card_gauge_named(const struct card *card, const char *name);
const struct counter_row *card_counter_named(const struct card *card, const char *name);
size_t card_top_kernels(const struct card *card);
/* False if so much is missing or filled in that the total is only a lower bound. */
bool card_total_is_known(const struct card *card, const struct counter_row *row);
double card_total_at_least(const struct counter_row *row);
/* NULL if the check has no coverage. */
const struct coverage *check_coverage(const struct card *card, const struct check *check);
/* Whether a whole GPU or node has a gap. */
bool card_has_silence(const struct card *card);
/* The nodes that the scheduler gave the job, of which the source knows nothing. */
int64_t card_unheard_nodes(const struct card *card);

/* The times in which the job had a phase of that name. Adds the names of all to `names`. */
span_list phase_spans(struct scope *scope, const char *name, text_list *names);

static inline double keyed_fair_value(const struct keyed_value *key)
{
    return key->value + key->correction;
}

static inline double card_seconds(const struct card *card)
{
    return card->scope->seconds;
}

#endif
