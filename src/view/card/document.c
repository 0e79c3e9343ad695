#include <math.h>
#include <string.h>
#include <time.h>

#include "base/distribution.h"
#include "base/text.h"
#include "view/card/writing.h"

#define LEAST_SPREAD 0.01 /* of which the shape is worth a word */
enum {
    MOST_NAMED_HOSTS = 32
};

static void add_joined(struct buffer *text, const char *item)
{
    buffer_printf(text, "%s%s", text->size ? ", " : "", item);
}

/* Frees the text. */
static void add_fact_from(json_t *rows, const char *name, struct buffer *text)
{
    if (text->size)
        add_row(rows, name, text->data);
    buffer_free(text);
}

static void add_list_fact(json_t *rows, const char *name, const text_list *list,
                          const char *otherwise)
{
    struct buffer text = {0};
    array_each (item, list)
        add_joined(&text, *item);
    buffer_add_text(&text, list->count ? "" : otherwise);
    add_fact_from(rows, name, &text);
}

static void add_hosts(json_t *rows, const struct scope *scope)
{
    struct buffer hosts = {0};
    for (size_t i = 0; i < scope->fleet.nodes.count && i < MOST_NAMED_HOSTS; i++)
        add_joined(&hosts, scope->fleet.nodes.items[i]->name);
    if (scope->fleet.nodes.count > MOST_NAMED_HOSTS)
        buffer_printf(&hosts, " and %zu more", scope->fleet.nodes.count - MOST_NAMED_HOSTS);
    add_fact_from(rows, "Hosts", &hosts);
}

/* A job may have been suspended or queued again. */
static void write_tenure(json_t *blocks, const struct card *card)
{
    double longest = 0;
    array_each (node, &card->scope->fleet.nodes)
        longest = fmax(longest, spans_seconds(&(*node)->held));
    if (card_seconds(card) - longest > scope_gap(card->scope, 0))
        add_sentence(
            blocks,
            "The job had its nodes for only %s of that time, and the figures cover only that.",
            show_seconds(longest).text);
}

static void write_info(json_t *blocks, const struct card *card)
{
    const struct scope *scope = card->scope;
    json_t *rows = add_table(blocks, "Item|Value", NO_NUMBERS);
    add_row(rows, "Job ID", scope->jobid);
    if (scope->phase)
        add_row(rows, "Phase", scope->phase);
    add_row(rows, "User", scope->user ? scope->user : "unknown");
    add_row(rows, "Partition", scope->partition ? scope->partition : "unknown");
    add_row(rows, "Start", show_time(scope->start).text);
    add_row(rows, "End", show_time(scope->end).text);
    add_row(rows, "Duration", show_seconds(card_seconds(card)).text);
    add_row(rows, "Nodes", show_whole((int64_t)scope->fleet.nodes.count).text);
    add_hosts(rows, scope);
    if (card->gpus || !scope->is_from_firn)
        add_row(rows, "GPUs", card->gpus ? show_whole(card->gpus).text : "none reported");
    add_list_fact(rows, "GPU type", &card->gpu_types, "");
    add_list_fact(rows, "Architecture", &card->architectures, "");
    add_list_fact(rows, "Driver", &card->drivers, card->gpus ? "unknown" : "");
    if (card->vbios_versions.count > 1)
        add_list_fact(rows, "VBIOS", &card->vbios_versions, "");
    if (scope->version)
        add_row(rows, "Omnistat version", scope->version);
    add_row(rows, "Sampling interval",
            scope->interval > 0 ? show_seconds(scope->interval).text : "unknown");
    write_tenure(blocks, card);
    if (card->gpus)
        add_sentence(blocks, scope->names_gpus ? "GPU figures cover the job's own GPUs."
                                               : "GPU figures cover all GPUs of the job's nodes.");
    if (card->shared_gpus)
        add_sentence(blocks,
                     "Other jobs used %s of those GPUs too, and their power, energy and "
                     "temperature include that.",
                     show_whole(card->shared_gpus).text);
    add_sentence(blocks, "Figures of CPUs, memory, disks and the network, and their energy, are of "
                         "whole nodes, and include any other jobs there.");
    rows = card->annotations.count ? add_table(blocks, "Annotation|From|Until|Held for", 1) : NULL;
    array_each (annotation, &card->annotations)
        add_row(rows, annotation->text, show_elapsed(annotation->span.first - scope->start).text,
                show_elapsed(annotation->span.last - scope->start).text,
                show_seconds(annotation->seconds).text);
    rows = card->merits.count ? add_table(blocks, "Figure of merit|Node|Min|Max|Last|Points", 2)
                              : NULL;
    array_each (merit, &card->merits)
        add_row(rows, merit->name, merit->instance, path_of("%.6g", merit->min).text,
                path_of("%.6g", merit->max).text, path_of("%.6g", merit->last).text,
                path_of("%.0f", merit->points).text);
}

enum shape {
    SHAPE_PINNED,
    SHAPE_HIGH_TAIL,
    SHAPE_LOW_TAIL,
    SHAPE_SKEWED,
    SHAPE_COUNT,
};

static bool has_shape(const struct gauge_row *row, enum shape shape)
{
    const struct statistics *all = &row->statistics;
    const double *at = all->percentiles;
    if (all->max - all->min <= LEAST_SPREAD * fabs(all->mean))
        return false;
    if (shape == SHAPE_PINNED)
        return at[P95] - at[P25] < 0.01 * (all->max - all->min) &&
               !text_equal(row->subject.label, "Utilization");
    if (shape == SHAPE_SKEWED)
        return fabs(all->mean - at[P50]) > 0.1 * (at[P95] - at[P5]);
    return (shape == SHAPE_HIGH_TAIL ? all->max - at[P95] : at[P5] - all->min) > at[P95] - at[P5];
}

static void write_shapes(json_t *blocks, const struct card *card)
{
    static const char *const sentences[SHAPE_COUNT] = {
        "Held at one level for most of the job", "A few samples lie far above the rest",
        "A few samples lie far below the rest", "The mean differs from the typical value"};
    json_t *list = NULL;
    for (enum shape shape = 0; shape < SHAPE_COUNT; shape++) {
        struct buffer names = {0};
        array_each (row, &card->gauges)
            if (has_shape(row, shape))
                add_joined(&names, name_of_subject(row->subject).text);
        if (names.size)
            json_push(list = list ? list : add_list(blocks),
                      json_text(path_of("%s: %s.", sentences[shape], names.data).text));
        buffer_free(&names);
    }
}

static void write_gauges(json_t *blocks, const struct card *card)
{
    json_t *rows = card->gauges.count ? add_table(blocks, "Source|Metric|Mean|Max", 2) : NULL;
    bool has_sketch = false;
    array_each (row, &card->gauges) {
        const struct statistics *all = &row->statistics;
        struct scale scale = scale_for(row->subject.unit, all->max),
                     percent = {row->cores / 100, "%"};
        add_row(rows, row->subject.source, title_with_unit(row->subject.label, scale).text,
                show_scaled(all->mean, scale).text, show_scaled(all->max, scale).text);
        if (row->cores != 0)
            add_row(rows, row->subject.source, title_with_unit(row->subject.label, percent).text,
                    show_scaled(all->mean, percent).text, show_scaled(all->max, percent).text);
        has_sketch |= all->is_sketch;
    }
    write_shapes(blocks, card);
    if (has_sketch)
        add_sentence(blocks,
                     "The job has too many samples to hold, so the notes on their spread are "
                     "approximate, within %.3f%%.",
                     100 * SKETCH_ERROR);
}

static void write_totals(json_t *blocks, const struct card *card)
{
    json_t *rows = card->counters.count ? add_table(blocks, "Source|Metric|Total", 2) : NULL;
    array_each (row, &card->counters)
        add_row(rows, row->subject.source, row->subject.label, show_total(card, row).text);
    array_each (row, &card->counters)
        if (!card_total_is_known(card, row))
            add_sentence(blocks, "The whole of %s is not known: %s.",
                         name_of_subject(row->subject).text, why_total_is_unknown(card, row).text);
    if (*why_energy_is_missing(card).text)
        add_sentence(blocks, "Energy is missing: %s.", why_energy_is_missing(card).text);
}

static struct path marked(bool estimated, double value, const char *unit)
{
    return path_of("%s%s", estimated ? "~" : "", show_in_unit(value, unit).text);
}

static void write_hardware(json_t *blocks, const struct card *card)
{
    if (!card->hardware.count)
        return;
    add_heading(blocks, "Hardware counters");
    json_t *rows = add_table(blocks, "Counter|Total", 1);
    bool any_estimate = false, any_reset = false;
    array_each (row, &card->hardware) {
        bool estimated = row->time_coverage < 1 || row->gpu_coverage < 1;
        add_row(rows, row->counter, marked(estimated, row->total, "count").text);
        any_estimate |= estimated;
    }
    rows = card->flops.count
               ? add_table(blocks, "Precision|Kind|Total|Active rate|Effective rate", 2)
               : NULL;
    array_each (row, &card->flops) {
        add_row(rows, row->precision, row->kind, marked(row->estimated, row->total, "flop").text,
                marked(row->estimated, row->total / row->span_seconds, "flop/s").text,
                marked(row->estimated, row->total / card_seconds(card), "flop/s").text);
        any_reset |= !row->monotonic && !row->estimated;
    }
    if (any_estimate)
        add_sentence(
            blocks,
            "A figure with ~ is an estimate, scaled up from a part of the time or of the GPUs.");
    if (any_reset)
        add_sentence(blocks, "A counter behind these rates started again from zero during the job; "
                             "its parts are added up.");
}

static void write_kernels(json_t *blocks, const struct card *card)
{
    if (!card->kernels.count)
        return;
    add_heading(blocks, "Kernels");
    add_sentence(blocks, "%zu kernels, %.0f dispatches%s.", card->kernels.count, card->dispatches,
                 card->dropped_dispatches > 0
                     ? path_of(", %.0f dropped", card->dropped_dispatches).text
                     : "");
    json_t *rows = add_table(blocks, "Kernel|Total time|Dispatches|Mean|% of kernel time", 1);
    for (size_t i = 0; i < card_top_kernels(card); i++) {
        const struct kernel_row *row = &card->kernels.items[i];
        add_row(rows, cut_name(row->name).text, show_in_unit(row->duration_ns, "ns").text,
                show_in_unit(row->dispatches, "count").text,
                row->dispatches > 0 ? show_in_unit(row->duration_ns / row->dispatches, "ns").text
                                    : "–",
                path_of("%.1f", 100 * row->duration_ns / fmax(1, card->kernel_ns)).text);
    }
}

static void write_metadata(json_t *blocks, const struct source *source)
{
    json_t *rows = add_table(blocks, "Item|Value", NO_NUMBERS);
    add_row(rows, text_equal(source->type, "tsdb") ? "Server" : "Directory", source->location);
    add_row(rows, "Queries", show_whole(source->queries).text);
    add_row(rows, "Query time", show_seconds(source->query_seconds).text);
    add_row(rows, "Generated", show_time((double)time(NULL)).text);
}

json_t *card_document(const struct card *card)
{
    json_t *document = json_array();
    write_info(add_section(document, "Info"), card);
    json_t *stats = add_section(document, "Metrics Stats");
    write_gauges(stats, card);
    write_totals(stats, card);
    write_hardware(stats, card);
    write_kernels(stats, card);
    if (card->gpus || card->scope->fleet.nodes.count > 1)
        write_variance(add_section(document, "Variance"), card);
    write_health(add_section(document, "Data Collection Quality and Hardware Health"), card);
    if (!text_equal(card->scope->source->type, "run")) /* its page must not change with the day */
        write_metadata(add_section(document, "Report Metadata"), card->scope->source);
    return document;
}
