/* All that the card keeps of one channel, however many readings it has. */
#ifndef FIRN_ANALYSIS_CARD_CHANNEL_SUMMARY_H
#define FIRN_ANALYSIS_CARD_CHANNEL_SUMMARY_H

#include "telemetry/readings.h"

/* A zeroed one has no readings. */
struct channel_summary {
    struct channel channel;
    double count; /* of levels */
    struct sample first, last;
    double min, max;
    double sum, squares; /* of the differences from the first value */

    /* The members below are for the visitor's use. */
    double scale;      /* into the unit of its row; 0 until the first readings */
    double event_time; /* of the first reading that summary_watch has caught; else 0 */
    double integral;
    struct sample tally; /* a counter's growth since a time */
    bool is_left_out;
};

typedef ARRAY(struct channel_summary) summary_list;

void summary_add_levels(struct channel_summary *summary, const struct readings *readings);
double summary_mean(const struct channel_summary *summary);
/* Unless `event_time` is set already, sets it at the first reading outside `least` to `most`. */
void summary_watch(struct channel_summary *summary, const struct readings *readings, double least,
                   double most);

static inline bool summary_has_growth(const struct channel_summary *summary)
{
    return span_seconds(summary->channel.total.span) > 0;
}

/* Gets each batch of readings with the summary of its channel. */
typedef void summary_visitor(struct channel_summary *summary, const struct readings *readings,
                             void *context);

/* Appends a summary for each channel of the metric, even one without a good reading, and sorts all
 * by node and GPU. Without a visitor, levels are added, and a counter's event is its first
 * growth. */
void summaries_read(summary_list *summaries, struct scope *scope, const char *metric,
                    summary_visitor *visit, void *context);
void summaries_sort(summary_list *summaries);
void summaries_keep(summary_list *summaries,
                    bool (*is_wanted)(const struct channel_summary *summary));
bool summary_has_levels(const struct channel_summary *summary);
void summaries_free(summary_list *summaries);

/* "unknown" stands in for a label that is missing. */
const char *summary_label(const struct channel_summary *summary, const char *name);
const char *summary_card(const struct channel_summary *summary);

static inline const char *summary_node(const struct channel_summary *summary)
{
    return summary->channel.node->name;
}

#endif
