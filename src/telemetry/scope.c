#include "telemetry/scope.h"

#include "base/text.h"
#include "telemetry/marks.h"

void scope_init(struct scope *scope, struct source *source, const char *jobid)
{
    *scope = (struct scope){.source = source, .jobid = jobid};
    fleet_init(&scope->fleet, source);
}

void scope_free(struct scope *scope)
{
    fleet_free(&scope->fleet);
    free(scope->store);
}

void scope_narrow(struct scope *scope, const char *phase, const span_list *spans)
{
    struct span extent = spans_extent(spans);
    scope->phase = phase;
    scope->margin = 0;
    scope->start = extent.first;
    scope->end = extent.last;
    scope->seconds = spans_seconds(spans);
    array_each (node, &scope->fleet.nodes) {
        spans_intersect(&(*node)->held, spans);
        array_each (gpu, &(*node)->gpus) {
            spans_intersect(&(*gpu)->held, spans);
            spans_intersect(&(*gpu)->watched, spans);
            (*gpu)->gone_since = 0;
        }
        spans_intersect(&(*node)->reported, &(span_list){&extent, 1});
    }
}

double scope_gap(const struct scope *scope, double step)
{
    return GAP_STEPS * fmax(1, fmax(scope->interval, step));
}

struct series_query scope_query(const struct scope *scope, const char *metric, struct span span)
{
    return (struct series_query){metric,
                                 span.first,
                                 span.last,
                                 scope->fleet.lacks_instances ? NULL : "instance",
                                 scope->fleet.hosts,
                                 .are_hosts = true};
}

/* Whether a series that names no job may belong to this job. */
static bool may_be_of_job(const struct gpu *gpu, const struct series *series)
{
    const char *slice = series_slice(series);
    if (!gpu->is_marked)
        return !gpu->node->has_marked_gpus;
    return !slice || !gpu->slices.count ||
           text_find(slice, gpu->slices.items, gpu->slices.count) >= 0;
}

struct series_place scope_place(struct scope *scope, const struct series *series,
                                bool may_be_of_gpu)
{
    struct series_place place = {fleet_find_node(&scope->fleet, series)};
    if (!place.node)
        return place;
    const char *job = series_job(series);
    place.gpu = may_be_of_gpu ? fleet_gpu(&scope->fleet, place.node, series) : NULL;
    const struct gpu *gpu = place.gpu;
    place.is_foreign = job ? !text_equal(job, scope->jobid) : gpu && !may_be_of_job(gpu, series);
    scope->has_seen_id |= gpu && job && !place.is_foreign;
    place.held = !job && gpu && gpu->carries_id ? &gpu->held : &place.node->held;
    return place;
}

struct known_place {
    const struct series *key;
    struct series_place place;
    double last_time;
};

struct raw_fetch {
    struct scope *scope;
    struct map places;
    series_visitor *visit;
    void *context;
};

static void pass_on(const struct samples *samples, void *context)
{
    struct raw_fetch *fetch = context;
    bool added;
    struct known_place *known = map_add(&fetch->places, &samples->series, &added);
    if (added)
        *known = (struct known_place){samples->series,
                                      scope_place(fetch->scope, samples->series, true), -INFINITY};
    if (!known->place.node || known->place.is_foreign)
        return;
    struct samples rest = samples_within(samples, known->last_time, -INFINITY, INFINITY);
    for (struct samples part; (part = samples_next_within(&rest, known->place.held)).count;) {
        known->last_time = part.times[part.count - 1];
        fetch->visit(known->place, &part, fetch->context);
    }
}

void scope_fetch_raw(struct scope *scope, const char *metric, series_visitor *visit, void *context)
{
    struct raw_fetch fetch = {scope, MAP_OF(struct known_place), visit, context};
    struct series_query query = scope_query(scope, metric, (struct span){scope->start, scope->end});
    source_fetch(scope->source, &query, (struct sample_sink){pass_on, &fetch});
    map_free(&fetch.places);
}
