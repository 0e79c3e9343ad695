/* The job card of a run's own sensors, on the time axis of its ranks. */
#include <math.h>

#include "analysis/steps.h"
#include "base/clock.h"
#include "base/text.h"
#include "telemetry/discover.h"
#include "telemetry/sources.h"

#define LEAST_SECONDS 0.5 /* the sensors of CPUs and GPUs are no faster */
#define LEAST_UNREAD_SECONDS 1

static struct span axis_of(const struct analysis *analysis)
{
    double origin = analysis->nodes.scope.start;
    array_each (rank, &analysis->run->pivot.ranks)
        if (rank->unix_ns > 0 && !rank->start_ns)
            origin = seconds_of(rank->unix_ns);
    return (struct span){origin,
                         origin + (double)analysis->timeline.bins * analysis->timeline.bin_seconds};
}

struct last_reading {
    const char *key; /* a pooled host */
    int64_t unix_ns;
};

static double unread_seconds(const struct pivot *pivot)
{
    struct map hosts = MAP_OF(struct last_reading);
    array_each (point, &pivot->sensor_points) {
        struct last_reading *last =
            map_add(&hosts, &pivot->sensors.items[point->sensor].host, NULL);
        last->unix_ns = point->unix_ns > last->unix_ns ? point->unix_ns : last->unix_ns;
    }
    double longest = 0;
    array_each (rank, &pivot->ranks) {
        const struct last_reading *last = map_find(&hosts, &rank->host);
        if (last)
            longest = fmax(longest, seconds_of(rank->unix_ns) + seconds_of(rank->wall_ns) -
                                        seconds_of(last->unix_ns));
    }
    map_free(&hosts);
    return longest >= LEAST_UNREAD_SECONDS ? longest : 0;
}

struct first_readings {
    const char *key; /* a pooled host */
    int64_t any_ns, gpu_ns;
};

static int64_t earlier(int64_t so_far_ns, int64_t unix_ns)
{
    return so_far_ns && so_far_ns < unix_ns ? so_far_ns : unix_ns;
}

/* The job does not wait for a driver, which may take seconds to wake its GPUs. */
static double late_gpu_seconds(const struct pivot *pivot)
{
    struct map hosts = MAP_OF(struct first_readings);
    array_each (point, &pivot->sensor_points) {
        if (point != pivot->sensor_points.items && point->sensor == point[-1].sensor)
            continue;
        const struct sensor_row *sensor = &pivot->sensors.items[point->sensor];
        struct first_readings *first = map_add(&hosts, &sensor->host, NULL);
        first->any_ns = earlier(first->any_ns, point->unix_ns);
        if (text_starts_with(sensor->metric, "firn_gpu_"))
            first->gpu_ns = earlier(first->gpu_ns, point->unix_ns);
    }
    double longest = 0;
    map_each (struct first_readings, first, &hosts)
        longest = fmax(longest, seconds_of(first->gpu_ns) - seconds_of(first->any_ns));
    map_free(&hosts);
    return longest >= LEAST_SECONDS ? longest : 0;
}

static void add_up_energy(struct analysis *analysis)
{
    struct node_report *nodes = &analysis->nodes;
    const struct counter_row *whole = card_counter(&nodes->card, "Total energy");
    double parts = NAN;
    array_each (row, &nodes->card.counters)
        if (text_equal(row->subject.unit, "J") && row != whole)
            parts = fmax(0, parts) + row->total;
    if (whole)
        nodes->energy = quantity_measured("energy", whole->total, UNIT_JOULES);
    else if (!isnan(parts))
        nodes->energy =
            quantity_doubt(quantity_measured("energy", parts, UNIT_JOULES),
                           "it is the sum of the parts that have a sensor, so the nodes drew more");
    if (whole && !card_total_is_known(&nodes->card, whole))
        nodes->energy = quantity_doubt(nodes->energy, "some of the readings are missing");
    if (nodes->unread_seconds > 0 && whole)
        nodes->energy = quantity_doubt(nodes->energy, "the readings end before the run does");
}

void analyse_nodes(struct analysis *analysis)
{
    struct node_report *nodes = &analysis->nodes;
    nodes->energy = quantity_unavailable("energy", UNIT_JOULES, "no sensor of energy was read");
    scope_init(&nodes->scope, &nodes->source, source_open_run(&nodes->source, analysis->run));
    nodes->has_card = !nodes->source.failure && discover_job(&nodes->scope, &(struct job_hints){0});
    if (!nodes->has_card)
        return;
    card_compute(&nodes->card, &nodes->scope,
                 (struct card_options){CARD_OVERVIEW | CARD_STATS | CARD_HEALTH | CARD_PLOTS,
                                       DEFAULT_CV_THRESHOLD, .axis = axis_of(analysis)});
    nodes->is_telling = card_seconds(&nodes->card) >= LEAST_SECONDS;
    nodes->unread_seconds = unread_seconds(&analysis->run->pivot);
    nodes->late_gpu_seconds = late_gpu_seconds(&analysis->run->pivot);
    add_up_energy(analysis);
}
