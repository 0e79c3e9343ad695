/* Time series from wherever they are kept: CSV files, a server, a run. A source hands them over a
 * metric at a time and in pieces, so that nobody needs to hold a job's samples. Times are seconds
 * since 1970. */
#ifndef FIRN_TELEMETRY_SOURCE_H
#define FIRN_TELEMETRY_SOURCE_H

#include <stdbool.h>

#include "base/array.h"
#include "base/map.h"
#include "base/pool.h"
#include "telemetry/spans.h"

struct label {
    const char *name, *value;
};

struct series {
    const char *metric;
    const char *key; /* the metric and the labels, in one text by which series sort */
    size_t label_count;
    struct label labels[]; /* by name */
};

/* NULL if it is missing or empty. The case of the name does not matter. */
const char *series_label(const struct series *series, const char *name);

/* Samples of one series, in order of time and all finite. A series may come in several pieces,
 * between those of other series. After a failed request, samples may come again. */
struct samples {
    const struct series *series;
    const double *times, *values;
    size_t count;
};

/* The samples that are later than `after`, and lie between `from` and `to`. */
struct samples samples_within(const struct samples *samples, double after, double from, double to);

/* Takes from the front of the samples their next stretch that lies within one of the spans. It is
 * empty after the last. */
struct samples samples_next_within(struct samples *samples, const span_list *spans);

struct sample_sink {
    void (*take)(const struct samples *samples, void *context);
    void *context;
};

typedef ARRAY(const char *) text_list;

/* A source may deliver more than this selects. */
struct series_query {
    const char *metric; /* in a listing, it may end in * */
    double from, to;
    const char *label; /* if not NULL, it must have one of the values */
    text_list values;
    bool are_hosts; /* the values are hosts, which a domain and a port may follow */
};

struct source;

struct source_backend {
    void (*fetch)(struct source *source, const struct series_query *query, struct sample_sink sink);
    /* The next three are for servers, and NULL where all series are known from the start.
     * `list_metrics` adds the metrics that may exist in a span: with a job's ID only those that
     * carry it, and with "" those that carry any. */
    void (*list_metrics)(struct source *source, double from, double to, const char *jobid,
                         text_list *metrics);
    /* Adds to `all_series` the series that may match the query. */
    void (*list_series)(struct source *source, const struct series_query *query);
    /* Runs a query in the server's language. Values may be infinite or NaN. */
    void (*evaluate)(struct source *source, const char *query, double from, double to, double step,
                     struct sample_sink sink);
    void (*close)(struct source *source);
};

/* After a failure nothing more is delivered, so a reader checks once, at the end. */
struct source {
    const struct source_backend *backend;
    void *state;
    const char *type, *location; /* "csv" and its directory, or "tsdb" and its URL */
    text_list metrics;           /* sorted */
    double first, last;          /* of all its samples, if it holds one job; else 0 */
    struct map all_series;       /* those seen so far; complete if the source holds one job */

    const char *failure; /* NULL, or its kind */
    struct error err;
    text_list warnings;
    bool is_partial; /* a server has said that a reply may lack samples */
    int queries;
    double query_seconds;
    void (*progress)(const char *metric, double share); /* gets the share done; may be NULL */
    struct pool strings;
};

/* Prometheus scrapes these, so their `instance` is an address with a port. */
#define SCRAPED_METRICS "DCGM_* node_* firn_*"

/* Those of Omnistat, dcgm-exporter and firn, as opposed to node_exporter's and a user's own. */
#define COLLECTOR_METRICS "rocm_* omnistat_* rmsjob_* DCGM_* firn_*"

#define FAILURE_INPUT "InputError"
#define FAILURE_SERVER "ServerError"

struct known_series {
    const char *key;
    struct series *series;
};

static inline bool source_is_server(const struct source *source)
{
    return source->backend->evaluate;
}

/* Whether `first` and `last` are known. */
static inline bool source_has_bounds(const struct source *source)
{
    return source->last != 0;
}

void source_init(struct source *source, const struct source_backend *backend, const char *type,
                 const char *location);
void source_close(struct source *source); /* accepts a zeroed one */
/* The one series with these labels, which get sorted. It lives as long as the source. */
const struct series *source_series(struct source *source, const char *metric, struct label *labels,
                                   size_t count);
void source_add_metric(struct source *source, const char *metric);
bool source_has_metric(const struct source *source, const char *metric);
void source_fetch(struct source *source, const struct series_query *query, struct sample_sink sink);
void source_list_series(struct source *source, const struct series_query *query);
void source_warn(struct source *source, const char *format, ...) PRINTF_LIKE(2);

/* Keeps a list sorted and without repeats. Passes over NULL. */
void text_list_add(text_list *list, const char *text);

#endif
