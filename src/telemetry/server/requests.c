/* Raw samples from a server, by plain PromQL: an instant query of a range selector. Each request
 * covers some hosts for some time, and is sized by the reply before it. */
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "telemetry/marks.h"
#include "telemetry/server/reply.h"
#include "telemetry/sources.h"
#include "telemetry/spans.h"

#define PIECE_SAMPLES 2e6
#define GUESSED_SAMPLES_PER_HOST_SECOND 8
#define GUESSED_HOSTS 100
#define SHORTEST_PIECE_SECONDS 10
#define MOST_STEPS 10000 /* Prometheus allows 11,000 */
enum {
    MOST_PATTERN_BYTES = 6000 /* VictoriaMetrics allows a query 16 KiB */
};

#define SHORTEST_RANGE_SECONDS 3600
/* How servers word a limit on the samples or the time of one query. */
#define LIMIT_MESSAGES "*maxSamples* *err-mimir-max-* *exceeds?the?limit*"

struct server {
    struct http *http;
    /* Limits learnt from the server's refusals, in seconds. */
    double longest_range, longest_piece;
    const char *limited_metric; /* pooled; the metric that `longest_piece` applies to */
};

void promql_add_string(struct buffer *query, const char *text)
{
    buffer_add_byte(query, '"');
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        buffer_printf(query,
                      *at < ' ' || *at == 0x7f    ? "\\x%02x"
                      : *at == '"' || *at == '\\' ? "\\%c"
                                                  : "%c",
                      *at);
    buffer_add_byte(query, '"');
}

/* Appends a matcher for as many of the texts, from `first` on, as fit; returns the next. */
static size_t add_alternatives(struct buffer *query, const char *label, const text_list *texts,
                               size_t first, const char *suffix)
{
    struct buffer pattern = {0};
    size_t next = first;
    for (; next < texts->count && pattern.size < MOST_PATTERN_BYTES; next++) {
        buffer_add_text(&pattern, next == first ? "(" : "|");
        for (const char *at = texts->items[next]; *at; at++)
            buffer_printf(&pattern, strchr("\\.+*?()|[]{}^$", *at) ? "\\%c" : "%c", *at);
    }
    buffer_printf(&pattern, ")%s", suffix);
    buffer_printf(query, "%s=~", label);
    promql_add_string(query, pattern.data);
    buffer_free(&pattern);
    return next;
}

/* Returns how many samples came, or -1. */
static double ask(struct source *source, const char *path, const struct buffer *form,
                  struct reply_options options)
{
    struct server *server = source->state;
    options.source = source;
    struct reply *reply = reply_new(&options);
    struct http_receiver receiver = reply_receiver(reply);
    int64_t start_ns = now_ns();
    int result = http_send(server->http, &(struct http_request){path, form, .receiver = &receiver},
                           &source->err);
    source->queries++;
    source->query_seconds += seconds_of(now_ns() - start_ns);
    double count = result < 0 ? -1 : (double)reply_sample_count(reply);
    reply_free(reply);
    return count;
}

static void add_time(struct buffer *form, const char *name, double seconds)
{
    http_add_parameter(form, name, path_of("%.3f", seconds).text);
}

/* Servers differ on whether a range holds its left edge, so pieces overlap by a second. */
static double ask_piece(struct source *source, const char *selector, double from, double to,
                        struct sample_sink sink)
{
    struct buffer form = {0}, query = {0};
    buffer_printf(&query, "%s[%.0fs]", selector, ceil(to) - floor(from) + 1);
    http_add_parameter(&form, "query", query.data);
    add_time(&form, "time", ceil(to));
    double count = ask(source, "/api/v1/query", &form, (struct reply_options){.sink = sink});
    buffer_free(&form);
    buffer_free(&query);
    return count;
}

static bool was_too_large(const struct source *source)
{
    const struct server *server = source->state;
    return http_status(server->http) == 422 || text_matches_any(source->err.text, LIMIT_MESSAGES);
}

/* A selector for as many of the query's values, from `*next` on, as fit. False after the last. */
static bool next_selector(struct buffer *selector, const struct series_query *query, size_t *next)
{
    size_t count = query->label ? query->values.count : 0;
    if (*next >= (count ? count : 1))
        return false;
    buffer_truncate(selector, 0);
    const char *metric = query->metric;
    bool is_prefix = text_ends_with(metric, "*");
    buffer_add_text(selector, is_prefix ? "{__name__=~" : "{__name__=");
    promql_add_string(selector,
                      is_prefix ? path_of("%.*s.+", (int)strlen(metric) - 1, metric).text : metric);
    if (count) {
        buffer_add_byte(selector, ',');
        *next = add_alternatives(selector, query->label, &query->values, *next,
                                 query->are_hosts ? "([.:].*)?" : "");
    } else {
        *next = 1;
    }
    buffer_add_byte(selector, '}');
    return true;
}

static void fetch_batch(struct source *source, const struct series_query *query,
                        const char *selector, double hosts, struct sample_sink sink)
{
    struct server *server = source->state;
    double width = PIECE_SAMPLES / GUESSED_SAMPLES_PER_HOST_SECOND / hosts;
    for (double from = query->from; !source->failure;) {
        width = fmin(width, fmin(server->longest_piece, server->longest_range));
        double to = fmin(query->to, from + width),
               count = ask_piece(source, selector, from, to, sink);
        if (count < 0 && was_too_large(source) && to - from > SHORTEST_PIECE_SECONDS) {
            server->longest_piece = (to - from) / 4;
            continue;
        }
        source->failure = count < 0 ? FAILURE_SERVER : NULL;
        if (to >= query->to)
            break;
        width = fmax(SHORTEST_PIECE_SECONDS, width * fmin(4, PIECE_SAMPLES / (count + 1)));
        from = to;
    }
}

static void fetch(struct source *source, const struct series_query *query, struct sample_sink sink)
{
    struct server *server = source->state;
    if (!text_equal(query->metric, server->limited_metric)) {
        server->limited_metric = pool_add(&source->strings, query->metric);
        server->longest_piece = INFINITY;
    }
    struct buffer selector = {0};
    for (size_t first = 0, next = 0; !source->failure && next_selector(&selector, query, &next);
         first = next)
        fetch_batch(source, query, selector.data,
                    query->label && query->are_hosts ? (double)(next - first) : GUESSED_HOSTS,
                    sink);
    buffer_free(&selector);
}

/* A request with a start and an end. */
struct ranged_request {
    const char *path;
    bool is_get;
    struct buffer form; /* without the start and the end */
    double step;        /* of a grid that its parts must keep to; or 0 */
    struct reply_options options;
};

static double ask_part(struct source *source, const struct ranged_request *request,
                       struct span part)
{
    struct buffer form = {0};
    if (request->is_get)
        buffer_printf(&form, "%s?", request->path);
    buffer_add_text(&form, buffer_text(&request->form));
    add_time(&form, "start", part.first);
    add_time(&form, "end", part.last);
    double count = request->is_get ? ask(source, form.data, NULL, request->options)
                                   : ask(source, request->path, &form, request->options);
    buffer_free(&form);
    return count;
}

/* Asks in as many parts as the server needs. Frees the form. */
static void ask_over(struct source *source, struct ranged_request *request, struct span span)
{
    struct server *server = source->state;
    double step = request->step;
    for (double from = span.first; !source->failure && from <= span.last;) {
        double width = step > 0 ? step * fmin(MOST_STEPS - 1, floor(server->longest_range / step))
                                : server->longest_range;
        struct span part = {from, fmin(span.last, from + width)};
        if (ask_part(source, request, part) >= 0) {
            if (part.last >= span.last)
                break;
            from = part.last + step;
        } else if (was_too_large(source) && span_seconds(part) > SHORTEST_RANGE_SECONDS) {
            server->longest_range = span_seconds(part) / 2;
        } else {
            source->failure = FAILURE_SERVER;
        }
    }
    buffer_free(&request->form);
}

/* A server's index is coarse, and may have a sample under a time shortly before its own. */
static struct span with_margin(double from, double to)
{
    return (struct span){fmax(0, from - 60), to + 60};
}

static void list_metrics(struct source *source, double from, double to, const char *jobid,
                         text_list *metrics)
{
    struct ranged_request request = {"/api/v1/label/__name__/values", .is_get = true,
                                     .options = {.names = metrics}};
    for (const char *const *label = job_labels; jobid && *label; label++) {
        struct buffer selector = {0};
        buffer_printf(&selector, "{%s%s", *label, *jobid ? "=" : "=~");
        promql_add_string(&selector, *jobid ? jobid : ".+");
        buffer_add_byte(&selector, '}');
        http_add_parameter(&request.form, "match%5B%5D", selector.data);
        buffer_free(&selector);
    }
    ask_over(source, &request, with_margin(from, to));
}

static void list_series(struct source *source, const struct series_query *query)
{
    struct buffer selector = {0};
    for (size_t next = 0; !source->failure && next_selector(&selector, query, &next);) {
        struct ranged_request request = {"/api/v1/series"};
        http_add_parameter(&request.form, "match%5B%5D", selector.data);
        ask_over(source, &request, with_margin(query->from, query->to));
    }
    buffer_free(&selector);
}

static void evaluate(struct source *source, const char *query, double from, double to, double step,
                     struct sample_sink sink)
{
    struct ranged_request request = {"/api/v1/query_range", .step = step,
                                     .options = {.sink = sink, .keeps_non_finite = true}};
    http_add_parameter(&request.form, "query", query);
    add_time(&request.form, "step", step);
    http_add_parameter(&request.form, "nocache", "1"); /* or VictoriaMetrics moves the grid */
    ask_over(source, &request, (struct span){from, to});
}

static void close_server(struct source *source)
{
    struct server *server = source->state;
    http_close(server->http);
    free(server);
}

static const struct source_backend backend = {fetch, list_metrics, list_series, evaluate,
                                              close_server};

void source_open_server(struct source *source, const struct http_options *options)
{
    struct buffer url = {0};
    http_add_public_url(&url, options->url);
    source_init(source, &backend, "tsdb", buffer_text(&url));
    buffer_free(&url);
    struct server *server = source->state = memory_new(1, sizeof *server);
    *server = (struct server){http_open(options, &source->err), INFINITY, INFINITY};
    source->failure = server->http ? NULL : FAILURE_INPUT;
}
