/* All that the card keeps of one channel, however many readings it has. */
#ifndef FIRN_ANALYSIS_CARD_TRACE_H
#define FIRN_ANALYSIS_CARD_TRACE_H

#include "telemetry/readings.h"

/* A zeroed one has no readings. */
struct trace {
    struct channel channel;
    double count; /* of levels */
    struct sample first, last;
    double min, max;
    double sum, squares; /* of the differences from the first value */

    /* These are the reader's. */
    double scale;      /* into the unit of its row; 0 until the first readings */
    double event_time; /* of the first reading that it looked for; else 0 */
    double integral;
    struct sample tally; /* a counter's growth since a time */
    bool is_left_out;
};

typedef ARRAY(struct trace) trace_list;

void trace_add_levels(struct trace *trace, const struct readings *readings);
double trace_mean(const struct trace *trace);
/* Sets the event's time, if it is the first of these readings that lie outside the two bounds. */
void trace_watch(struct trace *trace, const struct readings *readings, double least, double most);

static inline bool trace_has_growth(const struct trace *trace)
{
    return span_seconds(trace->channel.total.span) > 0;
}

/* Gets each piece with the trace of its channel. */
typedef void trace_visitor(struct trace *trace, const struct readings *readings, void *context);

/* Appends a trace for each channel of the metric, even one without a good reading, and sorts all by
 * node and GPU. Without a visitor, levels are added, and a counter's event is its first growth. */
void traces_read(trace_list *traces, struct scope *scope, const char *metric, trace_visitor *visit,
                 void *context);
void traces_sort(trace_list *traces);
void traces_keep(trace_list *traces, bool (*is_wanted)(const struct trace *trace));
bool trace_has_levels(const struct trace *trace);
void traces_free(trace_list *traces);

/* "unknown" stands in for a label that is missing. */
const char *trace_label(const struct trace *trace, const char *name);
const char *trace_card(const struct trace *trace);

static inline const char *trace_node(const struct trace *trace)
{
    return trace->channel.node->name;
}

#endif
