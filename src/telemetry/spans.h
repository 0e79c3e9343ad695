/* Stretches of time, in seconds since 1970, and sets of them. */
#ifndef FIRN_TELEMETRY_SPANS_H
#define FIRN_TELEMETRY_SPANS_H

#include <math.h>
#include <stdbool.h>

#include "base/array.h"

#define HOUR_SECONDS 3600.0
#define DAY_SECONDS 86400.0

struct span {
    double first, last;
};

/* Joined with any other span, it gives that one. */
#define NO_SPAN ((struct span){INFINITY, -INFINITY})

static inline struct span span_join(struct span a, struct span b)
{
    return (struct span){fmin(a.first, b.first), fmax(a.last, b.last)};
}

static inline struct span span_overlap(struct span a, struct span b)
{
    return (struct span){fmax(a.first, b.first), fmin(a.last, b.last)};
}

static inline bool span_exists(struct span span)
{
    return span.first <= span.last;
}

static inline double span_seconds(struct span span)
{
    return fmax(0, span.last - span.first);
}

/* Sorted and disjoint, unless said otherwise. */
typedef ARRAY(struct span) span_list;

/* Sorts them, and joins those that are at most `gap` apart. */
void spans_merge(span_list *spans, double gap);
/* Adds a span that begins no earlier than the last, joining the two if at most `gap` apart. */
void spans_extend(span_list *spans, struct span span, double gap);
/* Like spans_extend, for single times in rising order. */
void spans_add_times(span_list *spans, const double *times, size_t count, double gap);
void spans_unite(span_list *spans, const span_list *others);
void spans_intersect(span_list *spans, const span_list *others);
/* Takes the others out, and keeps the pieces that are longer than `least`. */
void spans_subtract(span_list *spans, const span_list *others, double least);
span_list spans_copy(const span_list *spans);
struct span spans_extent(const span_list *spans);
double spans_seconds(const span_list *spans);
/* The index of the first span that ends at `time` or later. */
size_t spans_from(const span_list *spans, double time);
/* How many seconds of `spans` lie within `span`. */
double spans_seconds_in(const span_list *spans, struct span span);

#endif
