/* Phases from the sensors' series of `firn annotate`. That is all that format 1 has of them, and
 * all that is left of a mark that could not reach a rank's agent. No sample carries one. */
#include "base/map.h"
#include "base/text.h"
#include "format/labels.h"
#include "run/schema.h"

#define ANNOTATION_METRIC "firn_annotation_info"

struct known_host {
    const char *key; /* pooled */
    int64_t first_rank;
};

struct sensed {
    struct pivot *pivot;
    struct pool *strings;
    struct map recorded; /* the names that have spans already */
    struct map hosts;
    int64_t origin_ns;
};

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
    if (!text_equal(sensor->metric, ANNOTATION_METRIC))
        return;
    const char *name = labels_find(sensor->labels, "marker", sensed->strings);
    const struct known_host *host = map_find(&sensed->hosts, &sensor->host);
    if (!name || !host || map_find(&sensed->recorded, &name))
        return;
    int64_t track = rank_track(pivot, host->first_rank);
    for (struct span_row *open = NULL; point < end; point++) {
        int64_t time_ns = point->unix_ns > sensed->origin_ns
                              ? (point->unix_ns - sensed->origin_ns) % MAX_AMOUNT
                              : 0;
        if (!open && point->value != 0) {
            open = array_push(&pivot->spans);
            *open = (struct span_row){track,   SPAN_ANNOTATION, name,      NO_ROW,
                                      time_ns, time_ns,         .count = 1};
        }
        if (open && time_ns >= open->start_ns) {
            open->end_ns = time_ns;
            open->inside_ns = time_ns - open->start_ns;
        }
        open = point->value != 0 ? open : NULL;
    }
}

void pivot_add_sensed_phases(struct pivot *pivot, struct pool *strings)
{
    struct sensed sensed = {pivot, strings, SET_OF(const char *), MAP_OF(struct known_host),
                            pivot_origin_ns(pivot)};
    array_each (span, &pivot->spans)
        map_add(&sensed.recorded, &span->name, NULL);
    array_each (rank, &pivot->ranks) {
        bool added;
        struct known_host *host = map_add(&sensed.hosts, &rank->host, &added);
        if (added)
            host->first_rank = rank->id;
    }
    const struct sensor_point_row *points = pivot->sensor_points.items;
    for (size_t first = 0, end = 0; first < pivot->sensor_points.count; first = end) {
        while (end < pivot->sensor_points.count && points[end].sensor == points[first].sensor)
            end++;
        add_series(&sensed, points + first, points + end);
    }
    map_free(&sensed.recorded);
    map_free(&sensed.hosts);
}
