/* The sources of telemetry. One that cannot be opened has failed; close it all the same. */
#ifndef FIRN_TELEMETRY_SOURCES_H
#define FIRN_TELEMETRY_SOURCES_H

#include "format/http.h"
#include "format/timestamp.h"
#include "run/run.h"
#include "telemetry/source.h"

/* Every CSV file in a directory. Nothing is written there. */
void source_open_csv(struct source *source, const char *directory, enum date_order order);
/* Appends what would change with any of those files. */
void csv_add_fingerprint(struct buffer *out, const char *directory);

/* A run's own sensors. Borrows the run, and returns the ID of its job. */
const char *source_open_run(struct source *source, const struct run *run);

/* Prometheus, VictoriaMetrics, or another server of their API. */
void source_open_server(struct source *source, const struct http_options *options);
/* Appends the text as a string of PromQL. */
void promql_add_string(struct buffer *query, const char *text);

#endif
