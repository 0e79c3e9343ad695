/* When a job ran, on a server that may hold years: first its days, then its minutes. */
#include <math.h>
#include <time.h>

#include "telemetry/marks.h"
#include "telemetry/search.h"
#include "telemetry/server/locate.h"
#include "telemetry/sources.h"

#define SEARCHED_SECONDS (9000 * DAY_SECONDS)
#define FIRST_WINDOW_SECONDS (3 * DAY_SECONDS)
#define WINDOW_GROWTH 4
#define ASKED_FIELDS 2
#define FINE_STEPS 2000
#define FINEST_STEP_SECONDS 60

bool step_back(struct span *window)
{
    double tomorrow = ceil((double)time(NULL) / DAY_SECONDS + 1) * DAY_SECONDS,
           oldest = tomorrow - SEARCHED_SECONDS;
    double end = window->last > 0 ? window->first : tomorrow,
           width = fmax(FIRST_WINDOW_SECONDS, WINDOW_GROWTH * span_seconds(*window));
    *window = (struct span){fmax(oldest, end - width), end};
    return end > oldest;
}

void find_activity(struct source *source, const char *metric, const char *jobid, bool by_job,
                   struct span span, double step, struct sample_sink sink)
{
    struct buffer query = {0};
    for (const char *const *label = labels_of_mark(metric); *label; label++) {
        buffer_printf(&query,
                      "%scount by (%s) (count_over_time({__name__=", query.size ? " or " : "",
                      by_job ? *label : "");
        promql_add_string(&query, metric);
        buffer_printf(&query, ",%s%s", *label, *jobid ? "=" : "!=");
        promql_add_string(&query, jobid);
        buffer_printf(&query, "}[%.0fs]))", step);
    }
    source->backend->evaluate(source, query.data, floor(span.first / step) * step,
                              ceil(span.last / step) * step, step, sink);
    buffer_free(&query);
}

static void add_times(const struct samples *samples, void *spans)
{
    for (size_t i = 0; i < samples->count; i++)
        *array_push((span_list *)spans) = (struct span){samples->times[i], samples->times[i]};
}

/* Adds the ends of the steps in which the job has marks, and returns the latest run of them with no
 * hole longer than `gap`. */
static struct span find_latest(struct source *source, const text_list *marks, const char *jobid,
                               struct span span, double step, double gap, span_list *active)
{
    array_each (metric, marks)
        find_activity(source, *metric, jobid, false, span, step,
                      (struct sample_sink){add_times, active});
    spans_merge(active, gap);
    if (!active->count)
        return NO_SPAN;
    struct span latest = active->items[active->count - 1];
    return (struct span){latest.first - step, latest.last};
}

/* A scheduler's IDs come round again: a whole day without the job ends it. */
static struct span find_days(struct source *source, const char *jobid, text_list *marks)
{
    span_list active = {0};
    struct span days = NO_SPAN;
    for (struct span window = {0}; !source->failure && step_back(&window);) {
        if (!active.count) {
            marks->count = 0;
            source->backend->list_metrics(source, window.first, window.last, jobid, marks);
            marks_choose(marks, ASKED_FIELDS);
        }
        days = find_latest(source, marks, jobid, window, DAY_SECONDS, DAY_SECONDS, &active);
        if (span_exists(days) && days.first >= window.first)
            break;
    }
    array_free(&active);
    return days;
}

bool locate_job(struct source *source, const char *jobid, struct span *around)
{
    text_list marks = {0};
    struct span days = find_days(source, jobid, &marks);
    if (span_exists(days)) {
        span_list active = {0};
        double now = (double)time(NULL),
               step = fmax(FINEST_STEP_SECONDS, ceil(span_seconds(days) / FINE_STEPS));
        struct span fine = find_latest(source, &marks, jobid, days, step, INFINITY, &active);
        *around = span_exists(fine) ? fine : days;
        /* A server may hide its last half minute from such queries. */
        if (days.last > now && around->last > now - 5 * step)
            around->last = fmax(around->last, now + step);
        array_free(&active);
    }
    array_free(&marks);
    return span_exists(days) && !source->failure;
}
