/* Each kernel's totals as series beside those of the sensors, under the names that Omnistat has for
 * them, so that the job card treats a run like any other source. */
#include <inttypes.h>

#include "base/text.h"
#include "format/labels.h"
#include "ingest/journal/gpu.h"

struct sensed_host {
    const char *key; /* pooled */
    int64_t first_ns, last_ns;
};

struct sensed_gpu {
    const char *key; /* its pooled UUID */
    const char *number;
};

/* Ranks that share a GPU add to one series. */
struct growth_step {
    const char *host, *metric, *labels; /* pooled, or one constant */
    int64_t unix_ns;
    double amount;
};

typedef ARRAY(struct growth_step) step_list;

static void survey_sensors(struct run *run, struct map *hosts, struct map *gpus)
{
    array_each (point, &run->pivot.sensor_points) {
        struct sensed_host *host =
            map_add(hosts, &run->pivot.sensors.items[point->sensor].host, NULL);
        host->first_ns =
            host->first_ns && host->first_ns < point->unix_ns ? host->first_ns : point->unix_ns;
        host->last_ns = host->last_ns > point->unix_ns ? host->last_ns : point->unix_ns;
    }
    array_each (sensor, &run->pivot.sensors) {
        const char *uuid = text_equal(sensor->metric, "firn_gpu_info")
                               ? labels_find(sensor->labels, "uuid", &run->strings)
                               : NULL;
        if (uuid)
            ((struct sensed_gpu *)map_add(gpus, &uuid, NULL))->number =
                labels_find(sensor->labels, "gpu", &run->strings);
    }
}

/* A process numbers only the GPUs that it sees, and the sensors all of the node's. */
static const char *labels_of(struct gpu_journals *journals, struct run *run, const struct map *gpus,
                             const struct journal_total *total)
{
    const struct journal_device *device =
        map_find(&journals->devices,
                 &(struct device_key){total->rank, total->record.pid, total->record.device});
    const struct sensed_gpu *gpu = device ? map_find(gpus, &device->uuid) : NULL;
    struct buffer labels = {0};
    labels_add(&labels, "gpu",
               gpu && gpu->number ? gpu->number : path_of("%" PRId64, total->record.device).text);
    labels_add(&labels, "kernel", gpu_journals_name(journals, total->record.name));
    return pool_take(&run->strings, &labels);
}

static int compare_series(const struct growth_step *a, const struct growth_step *b)
{
    int order = strcmp(a->host, b->host);
    order = order ? order : strcmp(a->metric, b->metric);
    return order || a->labels == b->labels ? order : strcmp(a->labels, b->labels);
}

static int by_series_and_time(const void *a_pointer, const void *b_pointer)
{
    const struct growth_step *a = a_pointer, *b = b_pointer;
    int order = compare_series(a, b);
    return order ? order : COMPARE(a->unix_ns, b->unix_ns);
}

/* A series lasts as long as its node's readings do, and starts at 0. */
static void add_series(struct pivot *pivot, const struct sensed_host *host,
                       const struct growth_step *step, const struct growth_step *end)
{
    const int64_t apart_ns = 1000000; /* less is lost in the card's seconds since 1970 */
    int64_t id = (int64_t)pivot->sensors.count;
    struct sensor_point_row point = {id, host->first_ns};
    *array_push(&pivot->sensors) = (struct sensor_row){id, step->host, step->metric, step->labels};
    *array_push(&pivot->sensor_points) = point;
    for (; step < end; step++) {
        point.value += step->amount;
        if (step->unix_ns > point.unix_ns + apart_ns && step->unix_ns < host->last_ns - apart_ns) {
            point.unix_ns = step->unix_ns;
            *array_push(&pivot->sensor_points) = point;
        }
    }
    point.unix_ns = host->last_ns;
    *array_push(&pivot->sensor_points) = point;
}

void gpu_add_kernel_series(struct gpu_journals *journals, struct run *run)
{
    struct map hosts = MAP_OF(struct sensed_host), gpus = MAP_OF(struct sensed_gpu);
    step_list steps = {0};
    if (journals->totals.count)
        survey_sensors(run, &hosts, &gpus);
    array_each (total, &journals->totals) {
        const struct rank_row *rank = &run->pivot.ranks.items[total->rank];
        const struct kernel_total_record *record = &total->record;
        if (!map_find(&hosts, &rank->host))
            continue;
        struct growth_step step = {
            rank->host,
            record->name ? "omnistat_kernel_dispatch_count" : "omnistat_kernel_dropped_dispatches",
            record->name ? labels_of(journals, run, &gpus, total) : "",
            (int64_t)((uint64_t)rank->unix_ns + (uint64_t)record->time_ns), (double)record->count};
        *array_push(&steps) = step;
        if (record->name)
            *array_push(&steps) =
                (struct growth_step){step.host, "omnistat_kernel_total_duration_ns", step.labels,
                                     step.unix_ns, (double)record->duration_ns};
    }
    array_sort(&steps, by_series_and_time);
    for (size_t first = 0, end = 0; first < steps.count; first = end) {
        while (end < steps.count && compare_series(&steps.items[first], &steps.items[end]) == 0)
            end++;
        add_series(&run->pivot, map_find(&hosts, &steps.items[first].host), &steps.items[first],
                   steps.items + end);
    }
    array_free(&steps);
    map_free(&hosts);
    map_free(&gpus);
}
