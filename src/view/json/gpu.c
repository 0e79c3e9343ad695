#include "view/json/gpu.h"

#include <math.h>

#include "base/clock.h"
#include "view/gpu.h"
#include "view/json/waits.h"

enum {
    MOST_LAUNCHERS = 5,
    MOST_IDLE_SITES = 50,
};

static void put_seconds(json_t *json, const struct gpu_report *gpu, const char *key, double seconds)
{
    quantity_put(json, key, gpu_seconds(gpu, key, seconds));
}

static void put_times(json_t *json, const struct gpu_report *gpu, const struct gpu_times *times)
{
    put_seconds(json, gpu, "span_seconds", times->span);
    put_seconds(json, gpu, "idle_seconds", times->in_state[GPU_IDLE]);
    put_seconds(json, gpu, "compute_seconds", compute_seconds(times));
    put_seconds(json, gpu, "exposed_communication_seconds", exposed_communication_seconds(times));
    put_seconds(json, gpu, "exposed_copy_seconds", times->in_state[GPU_COPYING]);
    quantity_put(
        json, "overlap",
        isnan(overlap_share(times))
            ? quantity_unavailable("overlap", UNIT_RATIO, "nothing communicates")
            : quantity_doubt(quantity_measured("overlap", overlap_share(times), UNIT_RATIO),
                             gpu->doubt));
    json_put_number(json, "exposed_waiting_seconds",
                    gpu->knows_waits ? times->in_state[GPU_AWAITING_RANKS] : NAN);
    json_t *causes = json_put_object(json, "idle_causes");
    for (int cause = 0; cause < IDLE_CAUSE_COUNT; cause++)
        json_put_number(causes, idle_cause_keys[cause], times->idle[cause]);
}

static void put_rank(json_t *json, const struct gpu_report *gpu, const struct gpu_rank_report *rank)
{
    json_put_int(json, "rank", rank->rank->id);
    put_times(json, gpu, &rank->times);
    json_put_int(json, "late_count", rank->late_count);
    json_put_number(json, "late_seconds", rank->late_seconds);
    json_put_number(json, "clock_offset_seconds", seconds_of(rank->rank->offset_ns));
    json_t *steps = json_put_array(json, "steps");
    array_each (step, &rank->steps) {
        json_t *item = json_push_object(steps);
        json_put_text(item, "name", step->span->name);
        json_put_number(item, "start_seconds", seconds_of(step->span->start_ns));
        put_seconds(item, gpu, "seconds", seconds_of(step->span->end_ns - step->span->start_ns));
        put_times(item, gpu, &step->times);
    }
}

static void put_site(json_t *json, struct host_site site)
{
    json_put_text(json, "operator", site.within ? site.within->name : NULL);
    place_json_put(json, place_of_site(site));
}

static void put_kernel(json_t *json, const struct gpu_report *gpu,
                       const struct kernel_summary *kernel)
{
    json_put_text(json, "name", kernel->meaning->name);
    json_put_text(json, "label", kernel->meaning->label);
    json_put_text(json, "kind", work_kind_names[kernel->use]);
    json_put_int(json, "count", kernel->count);
    put_seconds(json, gpu, "seconds", kernel->seconds);
    json_put(json, "bytes", json_whole(kernel->bytes));
    json_t *launchers = json_put_array(json, "launched_by");
    array_each (launcher, &kernel->launchers) {
        if (json_array_size(launchers) == MOST_LAUNCHERS ||
            (!launcher->site.within && !launcher->site.frame))
            continue;
        json_t *item = json_push_object(launchers);
        put_site(item, launcher->site);
        json_put_int(item, "count", launcher->count);
        json_put_number(item, "seconds", launcher->seconds);
    }
}

static void put_collective(json_t *json, const struct gpu_report *gpu,
                           const struct collective_summary *summary)
{
    const struct gpu_collective *first = summary->first;
    json_put_text(json, "name", first->name);
    json_put(json, "position",
             summary->position == NO_ROW ? json_null() : json_integer(summary->position));
    json_put_text(json, "group",
                  first->group == NO_ROW ? NULL : gpu->trace.groups.items[first->group].name);
    json_put_int(json, "ranks", first->size);
    json_put_int(json, "count", summary->count);
    json_put(json, "bytes", json_whole(summary->bytes));
    quantity_put(json, "wait_seconds", summary->wait);
    json_put_number(json, "longest_wait_seconds",
                    quantity_known(summary->wait) ? summary->longest_wait_seconds : NAN);
    quantity_put(json, "transfer_seconds", summary->transfer);
    quantity_put(json, "bus_bandwidth", summary->bus_bandwidth);
    json_put(json, "late_rank",
             summary->late_rank == NO_ROW ? json_null() : json_integer(summary->late_rank));
    json_put_int(json, "late_count", summary->late_count);
}

static json_t *report_json_of(const struct gpu_report *gpu)
{
    json_t *json = json_object();
    put_times(json_put_object(json, "mean"), gpu, &gpu->mean);
    json_t *ranks = json_put_array(json, "ranks"), *kernels = json_put_array(json, "kernels"),
           *idle = json_put_array(json, "idle"), *collectives = json_put_array(json, "collectives");
    array_each (rank, &gpu->ranks)
        put_rank(json_push_object(ranks), gpu, rank);
    array_each (kernel, &gpu->kernels)
        put_kernel(json_push_object(kernels), gpu, kernel);
    array_each (site, &gpu->idle_sites) {
        if (site->key.rank != NO_ROW || json_array_size(idle) == MOST_IDLE_SITES)
            continue;
        json_t *item = json_push_object(idle);
        json_put_text(item, "cause", idle_cause_keys[site->key.cause]);
        put_seconds(item, gpu, "seconds", site->seconds);
        put_site(item, site->key.site);
    }
    array_each (summary, &gpu->collectives)
        put_collective(json_push_object(collectives), gpu, summary);
    return json;
}

void gpu_json_put(json_t *report, const struct gpu_report *gpu)
{
    json_put(report, "gpu",
             gpu->ranks.count && gpu->trace.has_device ? report_json_of(gpu) : json_null());
    json_put(report, "cpu_trace",
             gpu->ranks.count && !gpu->trace.has_device ? report_json_of(gpu) : json_null());
}
