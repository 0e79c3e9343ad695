#include "telemetry/occupancy.h"

#include "base/memory.h"
#include "base/text.h"
#include "telemetry/catalog.h"
#include "telemetry/marks.h"

/* A mark that is missing for less is taken for a lost scrape, as PromQL would take it. */
#define LONGEST_ABSENCE_SECONDS 300
#define GPU_POWER "DCGM_FI_DEV_POWER_USAGE"

struct absence {
    const struct node *key;
    span_list holes;    /* in its marks */
    span_list disputed; /* the holes in which its collector went on */
};

struct occupancy {
    struct scope *scope;
    struct map absences, last_samples;
};

static void take_heartbeat(const struct samples *samples, void *context)
{
    struct occupancy *occupancy = context;
    struct node *node = fleet_find_node(&occupancy->scope->fleet, samples->series);
    struct absence *absence = map_find(&occupancy->absences, &node);
    const struct gpu *gpu =
        absence ? fleet_gpu(&occupancy->scope->fleet, node, samples->series) : NULL;
    /* Samples from other jobs' GPUs do not explain why this job's GPUs are silent. */
    if (!absence || (gpu && !gpu->is_marked) ||
        text_equal(series_job(samples->series), occupancy->scope->jobid))
        return;
    array_each (hole, &absence->holes)
        if (samples_within(samples, -INFINITY, hole->first, hole->last).count)
            *array_push(&absence->disputed) = *hole;
    spans_merge(&absence->disputed, 0);
}

/* Other scrapes fall between the marks, and belong to the job as well. */
static span_list around_marks(const struct scope *scope, const span_list *marks, double margin)
{
    span_list held = {0};
    double reach = fmax(margin, scope->interval / 2);
    array_each (span, marks)
        spans_extend(&held, (struct span){span->first - reach, span->last + reach},
                     fmax(scope_gap(scope, 0), LONGEST_ABSENCE_SECONDS));
    spans_intersect(&held,
                    &(span_list){&(struct span){scope->start - margin, scope->end + margin}, 1});
    return held;
}

static span_list find_holes(const struct scope *scope, const struct node *node)
{
    span_list holes = {0};
    *array_push(&holes) = (struct span){scope->start, scope->end};
    spans_subtract(&holes, &node->held, scope->interval / 2);
    return holes;
}

struct last_sample {
    const struct gpu *key;
    double time;
};

static void take_aftermath(const struct samples *samples, void *context)
{
    struct occupancy *occupancy = context;
    struct node *node = fleet_find_node(&occupancy->scope->fleet, samples->series);
    const struct gpu *gpu =
        node ? fleet_gpu(&occupancy->scope->fleet, node, samples->series) : NULL;
    struct last_sample *last = map_add(&occupancy->last_samples, &gpu, NULL);
    for (size_t i = 0; i < samples->count; i++)
        if (samples->times[i] > last->time && !value_is_sentinel(samples->values[i]))
            last->time = samples->times[i];
}

static double last_time_of(const struct occupancy *occupancy, const struct gpu *gpu)
{
    const struct last_sample *last = map_find(&occupancy->last_samples, &gpu);
    return last ? last->time : 0;
}

/* A GPU that leaves the bus ends its job within a scrape or two, too soon for that to be a gap. It
 * shows only in that its neighbours go on afterwards. */
static void find_gone_gpus(struct occupancy *occupancy, const text_list *heartbeats)
{
    struct scope *scope = occupancy->scope;
    double gap = scope_gap(scope, 0);
    struct span ends = NO_SPAN;
    array_each (node, &scope->fleet.nodes) {
        double end = spans_extent(&(*node)->reported).last;
        ends = (*node)->reported.count ? span_join(ends, (struct span){end - gap, end + 2 * gap})
                                       : ends;
    }
    /* Power is there even if the GPU has been put into MIG mode since. */
    const char *power[] = {GPU_POWER, metric_synonym(GPU_POWER)->name};
    for (size_t i = 0; i < heartbeats->count + COUNT_OF(power); i++) {
        struct series_query query = scope_query(
            scope, i < COUNT_OF(power) ? power[i] : heartbeats->items[i - COUNT_OF(power)], ends);
        source_fetch(scope->source, &query, (struct sample_sink){take_aftermath, occupancy});
    }
    array_each (node, &scope->fleet.nodes) {
        double latest = 0, end = spans_extent(&(*node)->reported).last;
        array_each (gpu, &(*node)->gpus)
            latest = fmax(latest, last_time_of(occupancy, *gpu));
        array_each (gpu, &(*node)->gpus) {
            double last = last_time_of(occupancy, *gpu);
            if ((*gpu)->is_marked && last >= end - gap && last <= end && latest > end + gap)
                (*gpu)->gone_since = last;
        }
    }
}

void occupancy_settle(struct scope *scope, const text_list *heartbeats)
{
    struct occupancy occupancy = {scope, MAP_OF(struct absence), MAP_OF(struct last_sample)};
    span_list doubted = {0};
    array_each (entry, &scope->fleet.nodes) {
        struct node *node = *entry;
        node->held = around_marks(scope, &node->reported, 0);
        array_each (gpu, &node->gpus) {
            span_list marks = (*gpu)->held;
            (*gpu)->held = around_marks(scope, &marks, 0);
            (*gpu)->watched = around_marks(scope, &marks, scope->margin);
            array_free(&marks);
        }
        span_list holes = find_holes(scope, node);
        array_each (hole, &holes)
            *array_push(&doubted) = *hole;
        if (holes.count)
            ((struct absence *)map_add(&occupancy.absences, &node, NULL))->holes = holes;
    }
    spans_merge(&doubted, LONGEST_ABSENCE_SECONDS);
    array_each (span, &doubted) {
        array_each (heartbeat, heartbeats) {
            struct series_query query = scope_query(scope, *heartbeat, *span);
            source_fetch(scope->source, &query, (struct sample_sink){take_heartbeat, &occupancy});
        }
    }
    array_free(&doubted);
    array_each (node, &scope->fleet.nodes) {
        struct absence *absence = map_find(&occupancy.absences, node);
        if (!absence)
            continue;
        spans_subtract(&absence->holes, &absence->disputed, 0);
        spans_unite(&(*node)->held, &absence->holes);
        array_free(&absence->holes);
        array_free(&absence->disputed);
    }
    if (scope->margin > 0)
        find_gone_gpus(&occupancy, heartbeats);
    map_free(&occupancy.absences);
    map_free(&occupancy.last_samples);
}
