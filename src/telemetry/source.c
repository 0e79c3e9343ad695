#include "telemetry/source.h"

#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "base/text.h"

const char *series_label(const struct series *series, const char *name)
{
    for (size_t i = 0; i < series->label_count; i++)
        if (strcasecmp(series->labels[i].name, name) == 0)
            return *series->labels[i].value ? series->labels[i].value : NULL;
    return NULL;
}

struct samples samples_within(const struct samples *samples, double after, double from, double to)
{
    size_t first = 0, end = samples->count;
    if (end && (samples->times[0] > to || samples->times[end - 1] < from))
        end = 0;
    while (first < end && (samples->times[first] < from || samples->times[first] <= after))
        first++;
    while (end > first && samples->times[end - 1] > to)
        end--;
    return (struct samples){samples->series, samples->times + first, samples->values + first,
                            end - first};
}

struct samples samples_next_within(struct samples *samples, const span_list *spans)
{
    struct samples part = {samples->series};
    while (samples->count && !part.count) {
        size_t index = spans_from(spans, samples->times[0]), first = 0, end;
        struct span span = index < spans->count ? spans->items[index] : NO_SPAN;
        while (first < samples->count && samples->times[first] < span.first)
            first++;
        end = samples->times[samples->count - 1] <= span.last ? samples->count : first;
        while (end < samples->count && samples->times[end] <= span.last)
            end++;
        part = (struct samples){samples->series, samples->times + first, samples->values + first,
                                end - first};
        *samples = (struct samples){samples->series, samples->times + end, samples->values + end,
                                    samples->count - end};
    }
    return part;
}

void source_init(struct source *source, const struct source_backend *backend, const char *type,
                 const char *location)
{
    *source = (struct source){
        .backend = backend, .type = type, .all_series = MAP_OF(struct known_series)};
    source->location = pool_add(&source->strings, location);
}

void source_close(struct source *source)
{
    if (source->backend)
        source->backend->close(source);
    map_each (struct known_series, known, &source->all_series)
        free(known->series);
    map_free(&source->all_series);
    array_free(&source->metrics);
    array_free(&source->warnings);
    pool_free(&source->strings);
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct label *)a)->name, ((const struct label *)b)->name);
}

const struct series *source_series(struct source *source, const char *metric, struct label *labels,
                                   size_t count)
{
    if (count)
        qsort(labels, count, sizeof *labels, by_name);
    struct buffer text = {0};
    buffer_add_text(&text, metric);
    for (size_t i = 0; i < count; i++) {
        buffer_add_byte(&text, 1);
        buffer_add_text(&text, labels[i].name);
        buffer_add_byte(&text, 2);
        buffer_add_text(&text, labels[i].value);
    }
    const char *key = pool_take(&source->strings, &text);
    struct known_series *known = map_add(&source->all_series, &key, NULL);
    if (!known->series) {
        struct series *series = known->series =
            memory_new(1, sizeof *series + count * sizeof *labels);
        *series = (struct series){pool_add(&source->strings, metric), key, count};
        for (size_t i = 0; i < count; i++)
            series->labels[i] = (struct label){pool_add(&source->strings, labels[i].name),
                                               pool_add(&source->strings, labels[i].value)};
    }
    return known->series;
}

/* Where the text is, or belongs. */
static size_t position_in(const text_list *list, const char *text)
{
    size_t low = 0;
    for (size_t high = list->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(list->items[middle], text) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void text_list_add(text_list *list, const char *text)
{
    size_t at = text ? position_in(list, text) : 0;
    if (!text || (at < list->count && strcmp(list->items[at], text) == 0))
        return;
    array_push(list);
    memmove(list->items + at + 1, list->items + at, (list->count - 1 - at) * sizeof *list->items);
    list->items[at] = text;
}

void source_add_metric(struct source *source, const char *metric)
{
    text_list_add(&source->metrics, pool_add(&source->strings, metric));
}

bool source_has_metric(const struct source *source, const char *metric)
{
    size_t at = position_in(&source->metrics, metric);
    return at < source->metrics.count && strcmp(source->metrics.items[at], metric) == 0;
}

void source_fetch(struct source *source, const struct series_query *query, struct sample_sink sink)
{
    if (!source->failure && source_has_metric(source, query->metric))
        source->backend->fetch(source, query, sink);
}

void source_list_series(struct source *source, const struct series_query *query)
{
    bool may_have = false;
    array_each (metric, &source->metrics)
        may_have = may_have || text_matches_any(*metric, query->metric);
    if (may_have && !source->failure && source->backend->list_series)
        source->backend->list_series(source, query);
}

void source_warn(struct source *source, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    text_list_add(&source->warnings, pool_vprintf(&source->strings, format, args));
    va_end(args);
}
