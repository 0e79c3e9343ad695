#include "analysis/gpu/nodes.h"

#include <math.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "telemetry/discover.h"
#include "telemetry/sources.h"

#define LEAST_SECONDS 0.5 /* the sensors of CPUs and GPUs are no faster */
#define LEAST_UNREAD_SECONDS 1

/* The time of the first launch, since 1970. */
static double origin_of(const struct pivot *pivot, const struct scope *scope)
{
    return pivot_origin_ns(pivot) ? seconds_of(pivot_origin_ns(pivot)) : scope->start;
}

static void narrow_to_region(struct scope *scope, const struct region *region, double origin)
{
    window_list windows = region_windows(region);
    span_list spans = {0};
    for (size_t i = 0; i + 1 < windows.count; i++)
        if (windows.items[i].density > 0)
            spans_extend(&spans,
                         (struct span){origin + seconds_of(windows.items[i].time_ns),
                                       origin + seconds_of(windows.items[i + 1].time_ns)},
                         0);
    if (spans.count)
        scope_narrow(scope, region->selection.phase, &spans);
    array_free(&spans);
    array_free(&windows);
}

/* When a node's sensors were read, since 1970; 0 for never. */
struct read_times {
    const char *key; /* a pooled host */
    int64_t first_ns, first_gpu_ns, last_ns;
};

static int64_t earlier(int64_t so_far_ns, int64_t unix_ns)
{
    return so_far_ns && so_far_ns < unix_ns ? so_far_ns : unix_ns;
}

static struct map read_times_of(const struct pivot *pivot)
{
    struct map hosts = MAP_OF(struct read_times);
    array_each (point, &pivot->sensor_points) {
        const struct sensor_row *sensor = &pivot->sensors.items[point->sensor];
        struct read_times *times = map_add(&hosts, &sensor->host, NULL);
        times->last_ns = point->unix_ns > times->last_ns ? point->unix_ns : times->last_ns;
        if (point != pivot->sensor_points.items && point->sensor == point[-1].sensor)
            continue;
        times->first_ns = earlier(times->first_ns, point->unix_ns);
        if (text_starts_with(sensor->metric, "firn_gpu_"))
            times->first_gpu_ns = earlier(times->first_gpu_ns, point->unix_ns);
    }
    return hosts;
}

/* The job starts without waiting for the driver, which may take seconds to wake the GPUs. */
static void find_unread_times(struct node_report *nodes, const struct pivot *pivot)
{
    struct map hosts = read_times_of(pivot);
    double unread = 0, late = 0;
    array_each (rank, &pivot->ranks) {
        const struct read_times *times = map_find(&hosts, &rank->host);
        if (times)
            unread = fmax(unread, seconds_of(rank->unix_ns) + seconds_of(rank->wall_ns) -
                                      seconds_of(times->last_ns));
    }
    map_each (struct read_times, times, &hosts)
        late = fmax(late, seconds_of(times->first_gpu_ns) - seconds_of(times->first_ns));
    nodes->unread_seconds = unread >= LEAST_UNREAD_SECONDS ? unread : 0;
    nodes->late_gpu_seconds = late >= LEAST_SECONDS ? late : 0;
    map_free(&hosts);
}

static void add_up_energy(struct node_report *nodes)
{
    const struct counter_row *whole = card_counter_named(&nodes->card, ROW_TOTAL_ENERGY);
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

static struct gpu_idleness measure_idleness(const struct card *card, const struct gauge_row *busy,
                                            const struct region *region, struct timeline timeline)
{
    const struct gauge_row *power = card_gauge_named(card, ROW_GPU_POWER);
    struct gpu_idleness idle = {.share_of_bin = memory_new(timeline.bins, sizeof(double))};
    float *seconds = memory_new(timeline.bins, sizeof *seconds);
    double width = (card->axis.last - card->axis.first) / (double)card->bins;
    window_list windows = region_windows(region);
    size_t end = card->bins;
    while (end && isnan(busy->plot.max[end - 1]))
        end--;
    double percent = NAN, watts = 0; /* each holds until the next reading */
    for (size_t bin = 0; bin < end; bin++) {
        percent = isnan(busy->plot.max[bin]) ? percent : busy->plot.max[bin];
        watts = power && !isnan(power->plot.mean[bin]) ? power->plot.mean[bin] : watts;
        double from = timeline.start_seconds + (double)bin * width, held = width;
        if (region->limits_time)
            held = windows_overlap_ns(&windows, llround(from * NS_PER_S),
                                      llround((from + width) * NS_PER_S)) /
                   NS_PER_S;
        if (!(percent < IDLE_GPU_PERCENT))
            continue;
        timeline_spread(timeline, seconds, from, from + width, held);
        idle.seconds += held;
        idle.joules += watts * (double)card->gpus * held;
    }
    for (size_t bin = 0; bin < timeline.bins; bin++)
        idle.share_of_bin[bin] = seconds[bin] / timeline.bin_seconds;
    free(seconds);
    array_free(&windows);
    return idle;
}

void node_report_build(struct node_report *nodes, const struct profile *profile,
                       struct timeline timeline)
{
    const struct pivot *pivot = &profile->run->pivot;
    *nodes = (struct node_report){
        .energy = quantity_unavailable("energy", UNIT_JOULES, "no sensor of energy was read")};
    scope_init(&nodes->scope, &nodes->source, source_open_run(&nodes->source, profile->run));
    nodes->has_card = !nodes->source.failure && discover_job(&nodes->scope, &(struct job_hints){0});
    if (!nodes->has_card)
        return;
    double origin = origin_of(pivot, &nodes->scope), start = origin + timeline.start_seconds;
    if (profile->region.limits_time)
        narrow_to_region(&nodes->scope, &profile->region, origin);
    card_compute(&nodes->card, &nodes->scope,
                 (struct card_options){
                     CARD_OVERVIEW | CARD_STATS | CARD_HEALTH | CARD_PLOTS, DEFAULT_CV_THRESHOLD,
                     .axis = {start, start + (double)timeline.bins * timeline.bin_seconds}});
    nodes->is_telling = card_seconds(&nodes->card) >= LEAST_SECONDS;
    find_unread_times(nodes, pivot);
    add_up_energy(nodes);
    /* A GPU that the job has neither used nor been given may be the desktop's. */
    const struct gauge_row *busy = card_gauge_named(&nodes->card, ROW_GPU_UTILIZATION);
    if (nodes->is_telling && busy && nodes->scope.names_gpus)
        nodes->idle = measure_idleness(&nodes->card, busy, &profile->region, timeline);
}

void node_report_free(struct node_report *nodes)
{
    free(nodes->idle.share_of_bin);
    card_free(&nodes->card);
    scope_free(&nodes->scope);
    source_close(&nodes->source);
}
