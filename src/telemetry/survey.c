/* Lists a source's jobs. On a server it finds each job's first and last hour, and reads the raw
 * samples of those hours only. */
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "telemetry/marks.h"
#include "telemetry/search.h"
#include "telemetry/server/locate.h"

#define ASKED_FIELDS 5 /* as exporters on one fleet may be set up differently */

struct listing {
    struct survey *survey;
    struct source *source;
    struct fleet everywhere;
    struct map jobs; /* struct listed_job */
};

struct edge {
    double key; /* the hour's end */
    text_list jobs;
};

static struct listed_job *widen(struct map *jobs, const char *id, const struct samples *samples)
{
    bool added;
    struct listed_job *job = map_add(jobs, &id, &added);
    job->span.first = added ? samples->times[0] : fmin(job->span.first, samples->times[0]);
    job->span.last = fmax(job->span.last, samples->times[samples->count - 1]);
    return job;
}

static void take_marks(const struct samples *samples, void *context)
{
    struct listing *listing = context;
    const char *id = series_job(samples->series);
    if (!id)
        return;
    struct listed_job *job = widen(&listing->jobs, id, samples);
    job->user = job->user ? job->user : series_label(samples->series, "user");
    job->partition = job->partition ? job->partition : series_label(samples->series, "partition");
    const char *host = fleet_add_node(&listing->everywhere, samples->series)->name;
    text_list_add(&job->hosts, host);
    text_list_add(&listing->survey->hosts, host);
}

static void take_days(const struct samples *samples, void *days)
{
    for (size_t i = 0; i < samples->count; i++)
        *array_push((span_list *)days) =
            (struct span){samples->times[i] - DAY_SECONDS, samples->times[i]};
}

static void take_hours(const struct samples *samples, void *jobs)
{
    if (samples->series->label_count == 1)
        widen(jobs, samples->series->labels->value, samples);
}

static void read_edges(struct listing *listing, const char *metric, const struct map *rough)
{
    struct map edges = MAP_OF(struct edge);
    map_each (struct listed_job, job, rough) {
        text_list_add(&((struct edge *)map_add(&edges, &job->span.first, NULL))->jobs, job->key);
        text_list_add(&((struct edge *)map_add(&edges, &job->span.last, NULL))->jobs, job->key);
    }
    map_each (struct edge, edge, &edges) {
        for (const char *const *label = labels_of_mark(metric); *label; label++)
            source_fetch(listing->source,
                         &(struct series_query){metric, edge->key - HOUR_SECONDS, edge->key, *label,
                                                edge->jobs},
                         (struct sample_sink){take_marks, listing});
        array_free(&edge->jobs);
    }
    map_free(&edges);
}

static void list_in_window(struct listing *listing, const char *metric, struct span window)
{
    struct source *source = listing->source;
    span_list days = {0};
    struct map rough = MAP_OF(struct listed_job);
    find_activity(source, metric, "", false, window, DAY_SECONDS,
                  (struct sample_sink){take_days, &days});
    spans_merge(&days, 30 * DAY_SECONDS);
    array_each (span, &days) {
        source->backend->list_metrics(source, span->first, span->last, NULL, &source->metrics);
        find_activity(source, metric, "", true, *span, HOUR_SECONDS,
                      (struct sample_sink){take_hours, &rough});
    }
    read_edges(listing, metric, &rough);
    map_free(&rough);
    array_free(&days);
}

static void list_on_server(struct listing *listing)
{
    struct source *source = listing->source;
    for (struct span window = {0}; !source->failure && step_back(&window);) {
        text_list marks = {0};
        source->backend->list_metrics(source, window.first, window.last, "", &marks);
        marks_choose(&marks, ASKED_FIELDS);
        array_each (metric, &marks)
            list_in_window(listing, *metric, window);
        array_free(&marks);
    }
}

static void list_locally(struct listing *listing)
{
    struct source *source = listing->source;
    text_list marks = {0};
    fleet_screen_names(&listing->everywhere);
    map_each (struct known_series, known, &source->all_series)
        if (series_job(known->series) && metric_may_mark(known->series->metric))
            text_list_add(&marks, known->series->metric);
    array_each (metric, &marks)
        source_fetch(source, &(struct series_query){*metric, source->first, source->last},
                     (struct sample_sink){take_marks, listing});
    array_free(&marks);
    fleet_add_all(&listing->everywhere);
    array_each (node, &listing->everywhere.nodes)
        text_list_add(&listing->survey->hosts, (*node)->name);
}

static int by_id(const void *a, const void *b)
{
    return strcmp(((const struct listed_job *)a)->key, ((const struct listed_job *)b)->key);
}

void survey_source(struct survey *survey, struct source *source)
{
    struct listing listing = {survey, source, .jobs = MAP_OF(struct listed_job)};
    *survey = (struct survey){0};
    fleet_init(&listing.everywhere, source);
    listing.everywhere.ignores_uuids = source_is_server(source);
    if (source_is_server(source))
        list_on_server(&listing);
    else
        list_locally(&listing);
    map_each (struct listed_job, job, &listing.jobs)
        *array_push(&survey->jobs) = *job;
    array_sort(&survey->jobs, by_id);
    array_each (metric, &source->metrics)
        if (text_matches_any(*metric, COLLECTOR_METRICS))
            *array_push(&survey->metrics) = *metric;
    map_free(&listing.jobs);
    fleet_free(&listing.everywhere);
}

void survey_free(struct survey *survey)
{
    array_each (job, &survey->jobs)
        array_free(&job->hosts);
    array_free(&survey->jobs);
    array_free(&survey->hosts);
    array_free(&survey->metrics);
}
