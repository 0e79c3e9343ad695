#include "telemetry/sources.h"

#include <math.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "format/labels.h"

enum {
    MOST_LABELS = 32,
    PIECE_SAMPLES = 512,
};

/* The points of one series that lie together in the table. */
struct stretch {
    const struct series *series;
    const struct sensor_point_row *first, *end;
};

typedef ARRAY(struct stretch) stretch_list;

static const struct series *series_of(struct source *source, const struct sensor_row *sensor)
{
    struct label labels[MOST_LABELS] = {{"instance", sensor->host}};
    struct buffer name = {0}, value = {0};
    size_t count = 1;
    for (const char *rest = sensor->labels;
         count < MOST_LABELS && labels_next(&rest, &name, &value);)
        labels[count++] = (struct label){pool_add(&source->strings, buffer_text(&name)),
                                         pool_add(&source->strings, buffer_text(&value))};
    buffer_free(&name);
    buffer_free(&value);
    source_add_metric(source, sensor->metric);
    return source_series(source, sensor->metric, labels, count);
}

static void deliver(const struct stretch *stretch, double to, struct sample_sink sink)
{
    double times[PIECE_SAMPLES], values[PIECE_SAMPLES], last = 0;
    size_t held = 0;
    for (const struct sensor_point_row *point = stretch->first; point < stretch->end && last <= to;
         point++) {
        if (seconds_of(point->unix_ns) > last && isfinite(point->value)) {
            times[held] = last = seconds_of(point->unix_ns);
            values[held++] = point->value;
        }
        if (held == PIECE_SAMPLES || (held && (point + 1 == stretch->end || last > to))) {
            sink.take(&(struct samples){stretch->series, times, values, held}, sink.context);
            held = 0;
        }
    }
}

static void fetch(struct source *source, const struct series_query *query, struct sample_sink sink)
{
    source->queries++;
    array_each (stretch, (stretch_list *)source->state)
        if (text_equal(stretch->series->metric, query->metric))
            deliver(stretch, query->to, sink);
}

static void close_run(struct source *source)
{
    array_free((stretch_list *)source->state);
    free(source->state);
}

static const struct source_backend backend = {.fetch = fetch, .close = close_run};

const char *source_open_run(struct source *source, const struct run *run)
{
    const struct pivot *pivot = &run->pivot;
    const char *jobid = NULL;
    source_init(source, &backend, "run", run->directory.text);
    stretch_list *stretches = source->state = memory_new(1, sizeof *stretches);
    source->first = INFINITY;
    array_each (point, &pivot->sensor_points) {
        if (point == pivot->sensor_points.items || point->sensor != point[-1].sensor) {
            const struct series *series = series_of(source, &pivot->sensors.items[point->sensor]);
            *array_push(stretches) = (struct stretch){series, point};
            jobid = jobid ? jobid : series_label(series, "jobid");
        }
        stretches->items[stretches->count - 1].end = point + 1;
        source->first = fmin(source->first, seconds_of(point->unix_ns));
        source->last = fmax(source->last, seconds_of(point->unix_ns));
    }
    if (!jobid || !(source->last > 0)) {
        source->failure = FAILURE_INPUT;
        error_set(&source->err, "the run '%s' has no readings of sensors; %s", source->location,
                  run->manifest.imported ? "an import never has"
                                         : "was it made with --no-sensors?");
    }
    return jobid ? jobid : "";
}
