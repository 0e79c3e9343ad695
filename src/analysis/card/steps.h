/* What the steps of the card share. */
#ifndef FIRN_ANALYSIS_CARD_STEPS_H
#define FIRN_ANALYSIS_CARD_STEPS_H

#include "analysis/card/coverage.h"
#include "base/distribution.h"

struct worksheet {
    struct card *card;
    struct coverage_table coverage_table;
    struct map lulls;            /* see hangs.c */
    ARRAY(struct indicator) hot; /* found while the temperature's row is read */
};

/* Without `wants_all`, reads only enough to know the job's GPUs. */
void card_gauges(struct worksheet *sheet, bool wants_all);
void card_counters(struct worksheet *sheet);
/* Adds a counter's row. Each summary's total is multiplied by its `scale`. Takes over `metrics`. */
void card_add_total(struct worksheet *sheet, const struct row_spec *spec, summary_list *summaries,
                    text_list metrics);
void card_count_gpus(struct worksheet *sheet);
void card_hardware(struct card *card);
void card_kernels(struct card *card);
void card_find_outliers(struct card *card);
void card_overview(struct card *card);
void card_annotations(struct card *card);

/* health.c, checks.c, and the checks that have files of their own. */
void card_read_checks(struct worksheet *sheet);
/* Call it after coverage_table_settle. */
void card_health(struct worksheet *sheet);
void card_indicate(struct card *card, struct indicator indicator);
/* Makes the coverage of that index the one that tells how much data the check had. */
void card_check_by(struct card *card, enum check_kind kind, size_t coverage);
void watch_heat(struct channel_summary *summary, enum role role, const struct readings *readings);
void note_heat(struct worksheet *sheet, enum role role, const summary_list *summaries);
void check_pushes(struct card *card);
void check_silences(struct worksheet *sheet);
struct map hangs_begin(void);
void hangs_watch(struct map *lulls, enum role role, const struct channel *channel,
                 const struct readings *readings);
void check_hangs(struct worksheet *sheet);
void hangs_free(struct map *lulls);

static inline struct span moment(double time)
{
    return (struct span){time, time};
}

/* comparisons.c */
struct statistics statistics_of(const keyed_list *keys);
void take_percentiles(struct statistics *statistics, struct distribution *distribution);
/* Sums of a numerator and a denominator for each key, which must come in order. */
struct keyed_sums {
    keyed_list keys;
    ARRAY(double) weights;
};
void keyed_add(struct keyed_sums *sums, struct keyed_value key, double weight);
/* A total's key, corrected to the longest time that any device's was counted for. */
struct keyed_value key_of_total(const struct channel_summary *summary, double total, double seconds,
                                double longest);
/* The key without its GPU. */
struct keyed_value key_of_node(struct keyed_value key);
/* The sums; with `divide`, over their weights, and without the keys that have none. */
keyed_list keyed_finish(struct keyed_sums *sums, bool divide);
/* Takes over the keys. A BY_GPU comparison also adds one BY_GPU_ID. Only one that `may_vary` is
 * listed. */
void card_compare(struct card *card, struct comparison comparison, bool may_vary);
/* Adds the comparison twice: by node and by GPU. Takes over both lists. */
void card_compare_devices(struct card *card, struct comparison comparison, keyed_list nodes,
                          keyed_list gpus);

/* plot.c: a plot under construction. It does nothing unless the card has bins. */
struct plot_builder {
    const struct card *card;
    struct gauge_plot plot;
    double *counts;
};
struct plot_builder plot_begin(const struct card *card);
void plot_add(struct plot_builder *builder, struct device device, const struct readings *readings);
struct gauge_plot plot_finish(struct plot_builder *builder);
void plot_free(struct gauge_plot *plot);

/* baseline.c: the mean of all devices at each time, to judge one that missed some of those. */
struct baseline {
    double start, bins_per_second;
    size_t count;
    struct baseline_bin {
        double sum, count;
    } * bins;
};
struct baseline baseline_begin(const struct scope *scope);
void baseline_add(struct baseline *baseline, const struct readings *readings);
/* After the last readings. */
void baseline_finish(struct baseline *baseline);
/* By how much the mean over the whole job exceeds that over these times. */
double baseline_correction(const struct baseline *baseline, const span_list *covered);

/* memory_size.c */
struct map memory_sizes_read(struct scope *scope);
/* A GPU's memory size, given the first readings of its used part; NaN if the other parts are
 * unknown. */
double memory_size_of(const struct map *sizes, const struct channel *channel,
                      const struct readings *used);

/* node_rates.c: the rates of counters between neighbouring samples, summed for each node. */
struct rate_builder {
    struct map sums;
    double grain; /* in seconds; 0 keeps each time apart */
};
struct rate_builder rates_begin(const struct scope *scope);
void rates_add(struct rate_builder *builder, struct channel_summary *summary,
               const struct readings *steps);
/* Hands over each node's rates in order of time, and frees the builder. */
void rates_finish(struct rate_builder *builder,
                  void (*take)(const struct node *node, double time, double rate, void *context),
                  void *context);

#endif
