#include "analysis/profile/windows.h"

#include <math.h>

#define LEAST_DENSITY 1e-9 /* a smaller density is a rounding error left by an ended span */

/* Until windows_finish, an edge's density is the change that it makes. */
void windows_add(window_list *windows, const struct span_row *span)
{
    if (span->end_ns <= span->start_ns)
        return;
    double density = fmin(1, (double)span->inside_ns / (double)(span->end_ns - span->start_ns));
    *array_push(windows) = (struct window_edge){span->start_ns, density};
    *array_push(windows) = (struct window_edge){span->end_ns, -density};
}

void windows_add_times(window_list *windows, int64_t start_ns, int64_t end_ns)
{
    windows_add(
        windows,
        &(struct span_row){.start_ns = start_ns, .end_ns = end_ns, .inside_ns = end_ns - start_ns});
}

static int by_time(const void *a, const void *b)
{
    return COMPARE(((const struct window_edge *)a)->time_ns,
                   ((const struct window_edge *)b)->time_ns);
}

void windows_finish(window_list *windows)
{
    struct window_edge *last = NULL;
    double open = 0;
    array_sort(windows, by_time);
    array_each (edge, windows) {
        struct window_edge next = {edge->time_ns};
        open += edge->density;
        next.density = open < LEAST_DENSITY ? 0 : fmin(1, open);
        if (last)
            next.before_ns =
                last->before_ns + last->density * (double)(next.time_ns - last->time_ns);
        if (!last || last->time_ns != next.time_ns)
            last = last ? last + 1 : edge;
        *last = next;
    }
    windows->count = last ? (size_t)(last + 1 - windows->items) : 0;
}

static size_t edges_until(const window_list *windows, int64_t time_ns)
{
    return array_count_below(windows->items, windows->count, sizeof *windows->items,
                             (uint64_t)time_ns + 1);
}

static double inside_before(const window_list *windows, int64_t time_ns)
{
    size_t count = edges_until(windows, time_ns);
    if (!count)
        return 0;
    const struct window_edge *edge = &windows->items[count - 1];
    return edge->before_ns + edge->density * (double)(time_ns - edge->time_ns);
}

double windows_overlap_ns(const window_list *windows, int64_t start_ns, int64_t end_ns)
{
    return end_ns > start_ns ? inside_before(windows, end_ns) - inside_before(windows, start_ns)
                             : 0;
}

bool windows_clip(const window_list *windows, int64_t *start_ns, int64_t *end_ns)
{
    if (!(windows_overlap_ns(windows, *start_ns, *end_ns) > 0))
        return false;
    const struct window_edge *edges = windows->items;
    for (size_t at = edges_until(windows, *start_ns);
         at < windows->count && (!at || edges[at - 1].density == 0); at++)
        *start_ns = edges[at].time_ns;
    for (size_t at = edges_until(windows, *end_ns - 1); at && edges[at - 1].density == 0; at--)
        *end_ns = edges[at - 1].time_ns;
    return true;
}
