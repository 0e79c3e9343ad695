#include "telemetry/server/reply.h"

#include <math.h>
#include <string.h>
#include <yajl/yajl_parse.h>

#include "base/memory.h"
#include "base/text.h"
#include "format/number.h"

/* {"status": .., "data": {"result": [{"metric": {..}, "values": [[TIME, "VALUE"], ..]}, ..]}}
 * A list is the array "data" itself, of names or of objects of labels. */
enum depth {
    DEPTH_TOP = 1,
    DEPTH_DATA,
    DEPTH_RESULT,
    DEPTH_SERIES,
    DEPTH_FIELD,
    DEPTH_SAMPLE,
    DEPTH_LIMIT = 32,
};

enum {
    PIECE_SAMPLES = 4096,
    MOST_LABELS = 256,
};
/* The parser keeps a token that spans two pieces, so an endless one must not be fed to it. */
#define LONGEST_TOKEN (16 * MIB)

struct reply {
    struct reply_options options;
    yajl_handle parser;
    int depth;
    size_t tokens, bytes_in_token, sample_count;
    const char *top_key, *label_name;
    bool succeeded, in_labels, in_values, after_sample;

    const char *metric;
    ARRAY(struct label) labels;
    const struct series *series; /* once its labels are whole */
    size_t held;
    double times[PIECE_SAMPLES], values[PIECE_SAMPLES];
};

static const char *keep(struct reply *reply, const unsigned char *text, size_t size)
{
    return pool_add_bytes(&reply->options.source->strings, (const char *)text, size);
}

static bool is_word(const unsigned char *text, size_t size, const char *word)
{
    return size == strlen(word) && memcmp(text, word, size) == 0;
}

static int labels_depth(const struct reply *reply)
{
    return reply->options.sink.take ? DEPTH_FIELD : DEPTH_RESULT;
}

static bool is_in_labels(const struct reply *reply)
{
    return reply->depth == labels_depth(reply) && (reply->in_labels || !reply->options.sink.take);
}

/* Thanos and Prometheus report stores that did not answer as warnings, but also harmless notes. */
static void take_warning(struct source *source, const char *warning)
{
    if (text_starts_with(warning, "PromQL info"))
        return;
    source_warn(source, "the server warns: %.200s", warning);
    source->is_partial = true;
}

static void deliver(struct reply *reply)
{
    struct sample_sink sink = reply->options.sink;
    if (reply->held && sink.take)
        sink.take(&(struct samples){reply->series, reply->times, reply->values, reply->held},
                  sink.context);
    reply->sample_count += reply->held;
    reply->held = 0;
}

/* A server with two replicas may hold a time twice. */
static void hold_sample(struct reply *reply)
{
    bool is_later = !reply->held || reply->times[reply->held] > reply->times[reply->held - 1];
    if (is_later && ++reply->held == PIECE_SAMPLES)
        deliver(reply);
}

static int on_number(void *context, const char *text, size_t size)
{
    struct reply *reply = context;
    return reply->depth != DEPTH_SAMPLE || !reply->in_values ||
           number_parse(text, size, '.', &reply->times[reply->held]) == NUMBER_READ;
}

static int take_value(struct reply *reply, const unsigned char *text, size_t size)
{
    double *value = &reply->values[reply->held];
    enum number_reading reading = number_parse((const char *)text, size, '.', value);
    if (reading == NUMBER_INVALID || !reply->series)
        return false;
    if (reading == NUMBER_ABSENT && !reply->options.keeps_non_finite)
        return true;
    if (reading == NUMBER_ABSENT)
        *value = is_word(text, size, "+Inf")   ? INFINITY
                 : is_word(text, size, "-Inf") ? -INFINITY
                                               : NAN;
    hold_sample(reply);
    return true;
}

static int on_string(void *context, const unsigned char *text, size_t size)
{
    struct reply *reply = context;
    reply->tokens++;
    if (reply->depth == DEPTH_SAMPLE && reply->in_values)
        return take_value(reply, text, size);
    if (is_in_labels(reply) && text_equal(reply->label_name, "__name__"))
        reply->metric = keep(reply, text, size);
    else if (is_in_labels(reply) && reply->label_name)
        *array_push(&reply->labels) = (struct label){reply->label_name, keep(reply, text, size)};
    else if (reply->depth == DEPTH_TOP && text_equal(reply->top_key, "status"))
        reply->succeeded = is_word(text, size, "success");
    else if (reply->depth == DEPTH_DATA && text_equal(reply->top_key, "warnings"))
        take_warning(reply->options.source, keep(reply, text, size));
    else if (reply->depth == DEPTH_DATA && text_equal(reply->top_key, "data") &&
             reply->options.names)
        text_list_add(reply->options.names, keep(reply, text, size));
    return reply->labels.count <= MOST_LABELS;
}

static int on_boolean(void *context, int value)
{
    struct reply *reply = context;
    if (value && reply->depth == DEPTH_TOP && text_equal(reply->top_key, "isPartial")) {
        source_warn(reply->options.source,
                    "the server says that a reply was partial, so samples may be missing");
        reply->options.source->is_partial = true;
    }
    return true;
}

static int on_key(void *context, const unsigned char *text, size_t size)
{
    struct reply *reply = context;
    if (reply->depth == DEPTH_TOP) {
        reply->top_key = keep(reply, text, size);
    } else if (reply->depth == DEPTH_SERIES) {
        reply->in_labels = is_word(text, size, "metric");
        reply->in_values = is_word(text, size, "values");
    } else if (is_in_labels(reply)) {
        reply->label_name = keep(reply, text, size);
    }
    return true;
}

static int on_open(void *context)
{
    struct reply *reply = context;
    if (++reply->depth == (reply->options.sink.take ? DEPTH_SERIES : DEPTH_RESULT)) {
        reply->metric = "";
        reply->series = NULL;
        reply->labels.count = 0;
    }
    return reply->depth < DEPTH_LIMIT;
}

static int on_close(void *context)
{
    struct reply *reply = context;
    if (is_in_labels(reply))
        reply->series = source_series(reply->options.source, reply->metric, reply->labels.items,
                                      reply->labels.count);
    if (reply->depth == DEPTH_FIELD) {
        deliver(reply);
        reply->in_labels = reply->in_values = false;
    }
    reply->depth--;
    return true;
}

static int on_close_array(void *context)
{
    struct reply *reply = context;
    reply->after_sample = reply->depth == DEPTH_SAMPLE && reply->in_values && reply->series;
    return on_close(reply);
}

static const yajl_callbacks callbacks = {
    .yajl_boolean = on_boolean,
    .yajl_number = on_number,
    .yajl_string = on_string,
    .yajl_start_map = on_open,
    .yajl_map_key = on_key,
    .yajl_end_map = on_close,
    .yajl_start_array = on_open,
    .yajl_end_array = on_close_array,
};

static void begin(void *context)
{
    struct reply *reply = context;
    if (reply->parser)
        yajl_free(reply->parser);
    reply->parser = yajl_alloc(&callbacks, NULL, reply);
    yajl_config(reply->parser, yajl_dont_validate_strings, 1);
    reply->depth = 0;
    reply->held = reply->sample_count = reply->bytes_in_token = 0;
    reply->succeeded = reply->in_labels = reply->in_values = false;
}

static int refuse(struct error *err)
{
    return error_set(err, "its reply is not what Prometheus's API gives; check the URL");
}

static const char *expect(const char *at, const char *end, const char pair[2])
{
    return at && end - at >= 2 && memcmp(at, pair, 2) == 0 ? at + 2 : NULL;
}

/* Nearly all of a reply is `,[TIME,"VALUE"]`. Scanning these by hand is three times as fast as the
 * JSON parser. */
static const char *take_plain_samples(struct reply *reply, const char *rest, const char *end)
{
    for (const char *at; (at = expect(rest, end, ",[")); rest = at) {
        at = expect(number_scan(at, end, '.', &reply->times[reply->held]), end, ",\"");
        at = at ? expect(number_scan(at, end, '.', &reply->values[reply->held]), end, "\"]") : NULL;
        if (!at)
            break;
        hold_sample(reply);
    }
    return rest;
}

static int receive(void *context, const char *bytes, size_t size, struct error *err)
{
    struct reply *reply = context;
    size_t tokens = reply->tokens;
    for (const char *at = bytes, *end = bytes + size; at < end;) {
        const char *bracket = memchr(at, ']', (size_t)(end - at)),
                   *next = bracket ? bracket + 1 : end;
        reply->after_sample = false;
        if (yajl_parse(reply->parser, (const unsigned char *)at, (size_t)(next - at)) !=
            yajl_status_ok)
            return refuse(err);
        at = reply->after_sample ? take_plain_samples(reply, next, end) : next;
    }
    reply->bytes_in_token = reply->tokens == tokens ? reply->bytes_in_token + size : 0;
    return reply->bytes_in_token > LONGEST_TOKEN ? refuse(err) : 0;
}

static int end(void *context, struct error *err)
{
    struct reply *reply = context;
    if (yajl_complete_parse(reply->parser) != yajl_status_ok)
        return error_set(err, "its reply broke off");
    return reply->succeeded ? 0 : refuse(err);
}

struct reply *reply_new(const struct reply_options *options)
{
    struct reply *reply = memory_new(1, sizeof *reply);
    reply->options = *options;
    return reply;
}

void reply_free(struct reply *reply)
{
    if (reply->parser)
        yajl_free(reply->parser);
    array_free(&reply->labels);
    free(reply);
}

struct http_receiver reply_receiver(struct reply *reply)
{
    return (struct http_receiver){begin, receive, end, reply};
}

size_t reply_sample_count(const struct reply *reply)
{
    return reply->sample_count;
}
