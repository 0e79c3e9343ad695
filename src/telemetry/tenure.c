#include "telemetry/tenure.h"

#include "base/text.h"
#include "telemetry/marks.h"

/* A mark that is missing for less is taken for a lost scrape, as PromQL would take it. */
#define LONGEST_ABSENCE_SECONDS 300

struct absence {
    const struct node *key;
    span_list holes;    /* in its marks */
    span_list disputed; /* the holes in which its collector went on */
};

struct hearing {
    struct scope *scope;
    struct map absences;
};

static void take_witness(const struct samples *samples, void *context)
{
    struct hearing *hearing = context;
    struct node *node = fleet_find_node(&hearing->scope->fleet, samples->series);
    struct absence *absence = map_find(&hearing->absences, &node);
    const struct gpu *gpu =
        absence ? fleet_gpu(&hearing->scope->fleet, node, samples->series) : NULL;
    /* That other jobs' GPUs go on does not explain why the job's own are silent. */
    if (!absence || (gpu && !gpu->is_marked) ||
        text_equal(series_job(samples->series), hearing->scope->jobid))
        return;
    array_each (hole, &absence->holes)
        if (samples_within(samples, -INFINITY, hole->first, hole->last).count)
            *array_push(&absence->disputed) = *hole;
    spans_merge(&absence->disputed, 0);
}

static span_list find_holes(const struct scope *scope, const struct node *node)
{
    span_list holes = {0};
    *array_push(&holes) = (struct span){scope->start, scope->end};
    spans_subtract(&holes, &node->held, scope->interval / 2);
    return holes;
}

void tenure_settle(struct scope *scope, const text_list *witnesses)
{
    struct hearing hearing = {scope, MAP_OF(struct absence)};
    struct span window = {scope->start, scope->end};
    span_list doubted = {0};
    array_each (entry, &scope->fleet.nodes) {
        struct node *node = *entry;
        /* Another exporter's scrapes fall between the marks, and belong to the job as well. */
        array_each (span, &node->reported)
            spans_extend(
                &node->held,
                (struct span){span->first - scope->interval / 2, span->last + scope->interval / 2},
                fmax(scope_gap(scope, 0), LONGEST_ABSENCE_SECONDS));
        spans_intersect(&node->held, &(span_list){&window, 1});
        span_list holes = find_holes(scope, node);
        array_each (hole, &holes)
            *array_push(&doubted) = *hole;
        if (holes.count)
            ((struct absence *)map_add(&hearing.absences, &node, NULL))->holes = holes;
    }
    spans_merge(&doubted, LONGEST_ABSENCE_SECONDS);
    array_each (span, &doubted) {
        array_each (witness, witnesses) {
            struct selection selection = scope_selection(scope, *witness, *span);
            source_fetch(scope->source, &selection, (struct sample_sink){take_witness, &hearing});
        }
    }
    array_free(&doubted);
    array_each (node, &scope->fleet.nodes) {
        struct absence *absence = map_find(&hearing.absences, node);
        if (!absence)
            continue;
        spans_subtract(&absence->holes, &absence->disputed, 0);
        spans_unite(&(*node)->held, &absence->holes);
        array_free(&absence->holes);
        array_free(&absence->disputed);
    }
    map_free(&hearing.absences);
}
