/* Series with all their samples, for `timeseries` and `query`. */
#ifndef FIRN_VIEW_CARD_SERIES_JSON_H
#define FIRN_VIEW_CARD_SERIES_JSON_H

#include <regex.h>

#include "format/json.h"
#include "telemetry/scope.h"

struct label_filter {
    const char *label;
    regex_t pattern;
};

struct series_filter {
    const char *node, *card; /* NULL for any */
    ARRAY(struct label_filter) labels;
};

/* Adds LABEL=REGEX, which must match a whole value. Borrows the pool. */
int series_filter_add(struct series_filter *filter, const char *text, struct pool *strings,
                      struct error *err);
void series_filter_free(struct series_filter *filter);

void timeseries_put(json_t *object, struct scope *scope, const char *metric,
                    const struct series_filter *filter);
/* The source must be able to evaluate a query. */
void query_put(json_t *object, const struct scope *scope, const char *query, double step);

#endif
