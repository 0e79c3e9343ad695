#include "view/card/series_json.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "format/number.h"

/* People write Python's and PromQL's patterns; these are the parts that POSIX spells otherwise. */
static void add_as_posix(struct buffer *out, const char *pattern)
{
    static const char letters[] = "dswDSW";
    static const char *const classes[] = {"0-9",  "[:space:]",  "[:alnum:]_",
                                          "^0-9", "^[:space:]", "^[:alnum:]_"};
    for (bool in_class = false; *pattern; pattern++) {
        bool is_escape = *pattern == '\\' && pattern[1];
        const char *letter = is_escape ? strchr(letters, pattern[1]) : NULL;
        if (letter && !(in_class && *classes[letter - letters] == '^')) {
            buffer_printf(out, in_class ? "%s" : "[%s]", classes[letter - letters]);
            pattern++;
        } else if (text_starts_with(pattern, "(?:") && !in_class) {
            buffer_add_byte(out, '(');
            pattern += 2;
        } else if (is_escape) {
            buffer_add(out, pattern++, 2);
        } else {
            in_class = *pattern == '[' || (in_class && *pattern != ']');
            buffer_add(out, pattern, 1);
        }
    }
}

int series_filter_add(struct series_filter *filter, const char *text, struct pool *strings,
                      struct error *err)
{
    const char *equals = strchr(text, '=');
    if (!equals || equals == text)
        return error_set(err, "'%s' is not LABEL=REGEX", text);
    struct label_filter added = {pool_add_bytes(strings, text, (size_t)(equals - text))};
    struct buffer pattern = {0};
    buffer_add_text(&pattern, "^(");
    add_as_posix(&pattern, equals + 1);
    buffer_add_text(&pattern, ")$");
    int code = regcomp(&added.pattern, pattern.data, REG_EXTENDED | REG_NOSUB);
    buffer_free(&pattern);
    if (code)
        return error_set(err, "'%s' is not a regular expression", equals + 1);
    *array_push(&filter->labels) = added;
    return 0;
}

void series_filter_free(struct series_filter *filter)
{
    array_each (label, &filter->labels)
        regfree(&label->pattern);
    array_free(&filter->labels);
}

struct listed_series {
    const struct series *key;
    json_t *times, *values;
    double last_time;
};

struct listing {
    struct map series;
    const struct series_filter *filter;
    bool as_server; /* whole numbers have no fraction */
};

static json_t *value_json(double value, bool as_server)
{
    if (!isfinite(value))
        return json_text(isnan(value) ? "NaN" : value > 0 ? "+Inf" : "-Inf");
    struct real_text shown = number_shortest(value);
    if (as_server && text_ends_with(shown.text, ".0"))
        shown.text[strlen(shown.text) - 2] = '\0';
    return json_text(shown.text);
}

static void take_samples(const struct samples *samples, void *context)
{
    struct listing *listing = context;
    bool added;
    struct listed_series *series = map_add(&listing->series, &samples->series, &added);
    if (added)
        *series = (struct listed_series){samples->series, json_array(), json_array(), -INFINITY};
    for (size_t i = 0; i < samples->count; i++) {
        double time = samples->times[i];
        if (time <= series->last_time)
            continue;
        series->last_time = time;
        json_push(series->times,
                  listing->as_server && time == floor(time) ? json_whole(time) : json_number(time));
        json_push(series->values, value_json(samples->values[i], listing->as_server));
    }
}

static void take_wanted(struct series_place place, const struct samples *samples, void *context)
{
    const struct series_filter *filter = ((struct listing *)context)->filter;
    if ((filter->card && !text_equal(series_card(samples->series), filter->card)) ||
        (filter->node && !text_equal(place.node->name, filter->node) &&
         !text_equal(series_label(samples->series, "instance"), filter->node)))
        return;
    array_each (label, &filter->labels) {
        const char *value = series_label(samples->series, label->label);
        if (regexec(&label->pattern, value ? value : "", 0, NULL, 0) != 0)
            return;
    }
    take_samples(samples, context);
}

static int by_key(const void *a, const void *b)
{
    return strcmp(((const struct listed_series *)a)->key->key,
                  ((const struct listed_series *)b)->key->key);
}

static void put_listing(json_t *object, struct listing *listing, bool names_metric)
{
    if (listing->series.count)
        qsort(listing->series.entries, listing->series.count, sizeof(struct listed_series), by_key);
    json_put_int(object, "num_series", (int64_t)listing->series.count);
    json_t *list = json_put_array(object, "series");
    map_each (struct listed_series, listed, &listing->series) {
        const struct series *series = listed->key;
        json_t *json = json_push_object(list), *labels = json_put_object(json, "labels");
        if (names_metric && *series->metric)
            json_put_text(labels, "__name__", series->metric);
        for (size_t i = 0; i < series->label_count; i++)
            json_put_text(labels, series->labels[i].name, series->labels[i].value);
        json_put(json, "timestamps", listed->times);
        json_put(json, "values", listed->values);
        json_put_int(json, "num_points", (int64_t)json_array_size(listed->times));
    }
    map_free(&listing->series);
}

void timeseries_put(json_t *object, struct scope *scope, const char *metric,
                    const struct series_filter *filter)
{
    struct listing listing = {MAP_OF(struct listed_series), filter,
                              source_is_server(scope->source)};
    scope_fetch_raw(scope, metric, take_wanted, &listing);
    json_put_text(object, "metric", metric);
    put_listing(object, &listing, !listing.as_server);
}

void query_put(json_t *object, const struct scope *scope, const char *query, double step)
{
    struct listing listing = {MAP_OF(struct listed_series), .as_server = true};
    scope->source->backend->evaluate(scope->source, query, round(scope->start), round(scope->end),
                                     step, (struct sample_sink){take_samples, &listing});
    put_listing(object, &listing, true);
}
