/* Phases from the sensors' series of `firn annotate`. That is all that format 1 has of them, and
 * all that is left of a mark that could not reach a rank's agent. No sample carries such a phase.
 */
#include "base/map.h"
#include "base/text.h"
#include "format/labels.h"
#include "run/schema.h"

#define ANNOTATION_METRIC "firn_annotation_info"

struct known_text {
    const char *key; /* pooled */
    int64_t row;
};

struct sensed {
    struct pivot *pivot;
    struct pool *strings;
    struct map recorded;    /* the names that have spans already */
    struct map first_ranks; /* of each host */
    int64_t origin_ns;
};

static const char *marker_of(const struct sensor_row *sensor, struct pool *strings)
{
    struct buffer name = {0}, value = {0};
    const char *marker = NULL;
    for (const char *rest = sensor->labels; labels_next(&rest, &name, &value);)
        if (text_equal(buffer_text(&name), "marker"))
            marker = pool_add(strings, buffer_text(&value));
    buffer_free(&name);
    buffer_free(&value);
    return marker;
}

static int64_t rank_track(struct pivot *pivot, int64_t rank)
{
    array_each (track, &pivot->tracks)
        if (track->rank == rank && text_equal(track->kind, TRACK_RANK))
            return track->id;
    int64_t id = (int64_t)pivot->tracks.count;
    *array_push(&pivot->tracks) = (struct track_row){id, rank, TRACK_RANK};
    return id;
}

/* A series reads 1 while its phase goes on, and 0 at its end. */
static void add_series(struct sensed *sensed, const struct sensor_point_row *point,
                       const struct sensor_point_row *end)
{
    struct pivot *pivot = sensed->pivot;
    const struct sensor_row *sensor = &pivot->sensors.items[point->sensor];
    const char *name =
        text_equal(sensor->metric, ANNOTATION_METRIC) ? marker_of(sensor, sensed->strings) : NULL;
    const struct known_text *host = map_find(&sensed->first_ranks, &sensor->host);
    if (!name || !host || map_find(&sensed->recorded, &name))
        return;
    int64_t track = rank_track(pivot, host->row);
    for (struct span_row *open = NULL; point < end; point++) {
        int64_t now_ns = point->unix_ns > sensed->origin_ns
                             ? (point->unix_ns - sensed->origin_ns) % MAX_AMOUNT
                             : 0;
        if (!open && point->value != 0)
            *(open = array_push(&pivot->spans)) =
                (struct span_row){track, SPAN_ANNOTATION, name, NO_ROW, now_ns, now_ns, .count = 1};
        if (open && now_ns >= open->start_ns) {
            open->end_ns = now_ns;
            open->inside_ns = now_ns - open->start_ns;
        }
        open = point->value != 0 ? open : NULL;
    }
}

void pivot_add_sensed_phases(struct pivot *pivot, struct pool *strings)
{
    struct sensed sensed = {pivot, strings, MAP_OF(struct known_text), MAP_OF(struct known_text),
                            pivot_origin_ns(pivot)};
    array_each (span, &pivot->spans)
        map_add(&sensed.recorded, &span->name, NULL);
    array_each (rank, &pivot->ranks)
        if (!map_find(&sensed.first_ranks, &rank->host))
            ((struct known_text *)map_add(&sensed.first_ranks, &rank->host, NULL))->row = rank->id;
    const struct sensor_point_row *points = pivot->sensor_points.items;
    for (size_t first = 0, end = 0; first < pivot->sensor_points.count; first = end) {
        while (end < pivot->sensor_points.count && points[end].sensor == points[first].sensor)
            end++;
        add_series(&sensed, points + first, points + end);
    }
    map_free(&sensed.recorded);
    map_free(&sensed.first_ranks);
}
