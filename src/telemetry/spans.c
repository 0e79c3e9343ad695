#include "telemetry/spans.h"

static int by_first(const void *a, const void *b)
{
    return COMPARE(((const struct span *)a)->first, ((const struct span *)b)->first);
}

void spans_merge(span_list *spans, double gap)
{
    size_t count = spans->count;
    array_sort(spans, by_first);
    spans->count = 0;
    for (size_t i = 0; i < count; i++)
        spans_extend(spans, spans->items[i], gap);
}

void spans_extend(span_list *spans, struct span span, double gap)
{
    struct span *last = spans->count ? &spans->items[spans->count - 1] : NULL;
    if (last && span.first - last->last <= gap)
        *last = span_join(*last, span);
    else
        *array_push(spans) = span;
}

void spans_add_times(span_list *spans, const double *times, size_t count, double gap)
{
    for (size_t first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && times[end] - times[end - 1] <= gap;)
            end++;
        spans_extend(spans, (struct span){times[first], times[end - 1]}, gap);
    }
}

void spans_unite(span_list *spans, const span_list *others)
{
    array_each (other, others)
        *array_push(spans) = *other;
    spans_merge(spans, 0);
}

void spans_intersect(span_list *spans, const span_list *others)
{
    span_list common = {0};
    for (size_t i = 0, j = 0; i < spans->count && j < others->count;) {
        struct span overlap = span_overlap(spans->items[i], others->items[j]);
        if (span_exists(overlap))
            *array_push(&common) = overlap;
        if (spans->items[i].last < others->items[j].last)
            i++;
        else
            j++;
    }
    array_free(spans);
    *spans = common;
}

void spans_subtract(span_list *spans, const span_list *others, double least)
{
    span_list rest = {0};
    size_t next = 0;
    array_each (span, spans) {
        double from = span->first;
        while (next < others->count && others->items[next].last < from)
            next++;
        for (size_t i = next; i < others->count && others->items[i].first <= span->last; i++) {
            if (others->items[i].first - from > least)
                *array_push(&rest) = (struct span){from, others->items[i].first};
            from = others->items[i].last;
        }
        if (span->last - from > least)
            *array_push(&rest) = (struct span){from, span->last};
    }
    array_free(spans);
    *spans = rest;
}

span_list spans_copy(const span_list *spans)
{
    span_list copy = {0};
    array_each (span, spans)
        *array_push(&copy) = *span;
    return copy;
}

struct span spans_extent(const span_list *spans)
{
    return spans->count ? (struct span){spans->items->first, spans->items[spans->count - 1].last}
                        : NO_SPAN;
}

double spans_seconds(const span_list *spans)
{
    return spans_seconds_in(spans, spans_extent(spans));
}

size_t spans_from(const span_list *spans, double time)
{
    size_t low = 0;
    for (size_t high = spans->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (spans->items[middle].last < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

double spans_seconds_in(const span_list *spans, struct span span)
{
    double seconds = 0;
    for (size_t i = spans_from(spans, span.first);
         i < spans->count && spans->items[i].first <= span.last; i++)
        seconds += span_seconds(span_overlap(spans->items[i], span));
    return seconds;
}
