#include <math.h>
#include <time.h>

#include "base/distribution.h"
#include "base/text.h"
#include "view/card/writing.h"

/* A range below this share of the mean is too narrow for its shape to be described. */
#define LEAST_SPREAD 0.01
enum {
    MOST_NAMED_HOSTS = 32
};

/* Frees the text. */
static void add_fact_from(struct doc_table *table, const char *name, struct buffer *text)
{
    if (text->size)
        add_row(table, name, text->data);
    buffer_free(text);
}

static void add_list_fact(struct doc_table *table, const char *name, const text_list *list,
                          const char *otherwise)
{
    struct buffer text = {0};
    array_each (item, list)
        buffer_add_item(&text, "%s", *item);
    buffer_add_text(&text, list->count ? "" : otherwise);
    add_fact_from(table, name, &text);
}

static void add_hosts(struct doc_table *table, const struct scope *scope)
{
    struct buffer hosts = {0};
    for (size_t i = 0; i < scope->fleet.nodes.count && i < MOST_NAMED_HOSTS; i++)
        buffer_add_item(&hosts, "%s", scope->fleet.nodes.items[i]->name);
    if (scope->fleet.nodes.count > MOST_NAMED_HOSTS)
        buffer_printf(&hosts, " and %zu more", scope->fleet.nodes.count - MOST_NAMED_HOSTS);
    add_fact_from(table, "Hosts", &hosts);
}

/* A job may have been suspended or queued again. */
static void write_tenure(struct document *document, const struct card *card)
{
    double longest = 0;
    array_each (node, &card->scope->fleet.nodes)
        longest = fmax(longest, spans_seconds(&(*node)->held));
    if (card_seconds(card) - longest > scope_gap(card->scope, 0))
        add_sentence(
            document,
            "The job had its nodes for only %s of that time, and the figures cover only that.",
            show_seconds(longest).text);
}

static void write_facts(struct document *document, const struct card *card)
{
    const struct scope *scope = card->scope;
    struct doc_table *table = add_table(document, "Item|Value", NO_NUMBERS);
    add_row(table, "Job ID", scope->jobid);
    if (scope->phase)
        add_row(table, "Phase", scope->phase);
    add_row(table, "User", scope->user ? scope->user : "unknown");
    add_row(table, "Partition", scope->partition ? scope->partition : "unknown");
    add_row(table, "Start", show_time(scope->start).text);
    add_row(table, "End", show_time(scope->end).text);
    add_row(table, "Duration", show_seconds(card_seconds(card)).text);
    add_row(table, "Nodes", show_whole((int64_t)scope->fleet.nodes.count).text);
    add_hosts(table, scope);
    if (card->gpus || !scope->is_from_firn)
        add_row(table, "GPUs", card->gpus ? show_whole(card->gpus).text : "none reported");
    add_list_fact(table, "GPU type", &card->gpu_types, "");
    add_list_fact(table, "Architecture", &card->architectures, "");
    add_list_fact(table, "Driver", &card->drivers, card->gpus ? "unknown" : "");
    if (card->vbios_versions.count > 1)
        add_list_fact(table, "VBIOS", &card->vbios_versions, "");
    if (scope->version)
        add_row(table, "Omnistat version", scope->version);
    add_row(table, "Sampling interval",
            scope->interval > 0 ? show_seconds(scope->interval).text : "unknown");
}

static void write_gpu_scope(struct document *document, const struct card *card)
{
    if (card->gpus)
        add_sentence(document, card->scope->names_gpus
                                   ? "GPU figures cover the job's own GPUs."
                                   : "GPU figures cover all GPUs of the job's nodes.");
    if (card->shared_gpus)
        add_sentence(document,
                     "Other jobs used %s of those GPUs too, and their power, energy and "
                     "temperature include that.",
                     show_whole(card->shared_gpus).text);
}

static void write_annotations(struct document *document, const struct card *card)
{
    if (!card->annotations.count)
        return;
    double start = card->scope->start;
    struct doc_table *table = add_table(document, "Annotation|From|Until|Held for", 1);
    array_each (annotation, &card->annotations)
        add_row(table, annotation->text, show_elapsed(annotation->span.first - start).text,
                show_elapsed(annotation->span.last - start).text,
                show_seconds(annotation->seconds).text);
}

static void write_merits(struct document *document, const struct card *card)
{
    if (!card->merits.count)
        return;
    struct doc_table *table = add_table(document, "Figure of merit|Node|Min|Max|Last|Points", 2);
    array_each (merit, &card->merits)
        add_row(table, merit->name, merit->instance, path_of("%.6g", merit->min).text,
                path_of("%.6g", merit->max).text, path_of("%.6g", merit->last).text,
                path_of("%.0f", merit->points).text);
}

static void write_info(struct document *document, const struct card *card)
{
    add_section(document, "Info");
    write_facts(document, card);
    write_tenure(document, card);
    write_gpu_scope(document, card);
    add_sentence(document,
                 "Figures of CPUs, memory, disks and the network, and their energy, are of "
                 "whole nodes, and include any other jobs there.");
    write_annotations(document, card);
    write_merits(document, card);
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
        return fabs(all->mean - at[P50]) >
               fmax(0.1 * (at[P95] - at[P5]), LEAST_SPREAD * fabs(all->mean));
    return (shape == SHAPE_HIGH_TAIL ? all->max - at[P95] : at[P5] - all->min) > at[P95] - at[P5];
}

static void write_shapes(struct document *document, const struct card *card)
{
    static const char *const sentences[SHAPE_COUNT] = {
        "Held at one level for most of the job", "A few samples lie far above the rest",
        "A few samples lie far below the rest", "The mean differs from the typical value"};
    for (enum shape shape = 0; shape < SHAPE_COUNT; shape++) {
        struct buffer names = {0};
        array_each (row, &card->gauges)
            if (has_shape(row, shape))
                buffer_add_item(&names, "%s", name_of_subject(row->subject).text);
        if (names.size)
            add_item(document, "%s: %s.", sentences[shape], names.data);
        buffer_free(&names);
    }
}

static void write_gauges(struct document *document, const struct card *card)
{
    struct doc_table *table =
        card->gauges.count ? add_table(document, "Source|Metric|Mean|Max", 2) : NULL;
    bool has_sketch = false;
    array_each (row, &card->gauges) {
        const struct statistics *all = &row->statistics;
        struct scale scale = scale_for(row->subject.unit, all->max),
                     percent = {row->cores / 100, "%"};
        add_row(table, row->subject.source, title_with_unit(row->subject.label, scale).text,
                show_scaled(all->mean, scale).text, show_scaled(all->max, scale).text);
        if (row->cores != 0)
            add_row(table, row->subject.source, title_with_unit(row->subject.label, percent).text,
                    show_scaled(all->mean, percent).text, show_scaled(all->max, percent).text);
        has_sketch |= all->is_sketch;
    }
    write_shapes(document, card);
    if (has_sketch)
        add_sentence(document,
                     "The job has too many samples to hold, so the notes on their spread are "
                     "approximate, within %.3f%%.",
                     100 * SKETCH_ERROR);
}

static void write_totals(struct document *document, const struct card *card)
{
    struct doc_table *table =
        card->counters.count ? add_table(document, "Source|Metric|Total", 2) : NULL;
    array_each (row, &card->counters)
        add_row(table, row->subject.source, row->subject.label, show_total(card, row).text);
    array_each (row, &card->counters)
        if (!card_total_is_known(card, row))
            add_sentence(document, "The whole of %s is not known: %s.",
                         name_of_subject(row->subject).text, why_total_is_unknown(card, row).text);
    if (*why_energy_is_missing(card).text)
        add_sentence(document, "Energy is missing: %s.", why_energy_is_missing(card).text);
}

static struct path marked(bool estimated, double value, const char *unit)
{
    return path_of("%s%s", estimated ? "~" : "", show_in_unit(value, unit).text);
}

static void write_hardware(struct document *document, const struct card *card)
{
    if (!card->hardware.count)
        return;
    add_heading(document, "Hardware counters");
    struct doc_table *table = add_table(document, "Counter|Total", 1);
    bool any_estimate = false, any_reset = false;
    array_each (row, &card->hardware) {
        bool estimated = row->time_coverage < 1 || row->gpu_coverage < 1;
        add_row(table, row->counter, marked(estimated, row->total, "count").text);
        any_estimate |= estimated;
    }
    table = card->flops.count
                ? add_table(document, "Precision|Kind|Total|Active rate|Effective rate", 2)
                : NULL;
    array_each (row, &card->flops) {
        add_row(table, row->precision, row->kind, marked(row->estimated, row->total, "flop").text,
                marked(row->estimated, row->total / row->span_seconds, "flop/s").text,
                marked(row->estimated, row->total / card_seconds(card), "flop/s").text);
        any_reset |= !row->monotonic && !row->estimated;
    }
    if (any_estimate)
        add_sentence(
            document,
            "A figure with ~ is an estimate, scaled up from a part of the time or of the GPUs.");
    if (any_reset)
        add_sentence(document,
                     "A counter behind these rates started again from zero during the job; "
                     "its parts are added up.");
}

static void write_kernels(struct document *document, const struct card *card)
{
    if (!card->kernels.count)
        return;
    add_heading(document, "Kernels");
    add_sentence(document, "%zu kernels, %.0f dispatches%s.", card->kernels.count, card->dispatches,
                 card->dropped_dispatches > 0
                     ? path_of(", %.0f dropped", card->dropped_dispatches).text
                     : "");
    struct doc_table *table =
        add_table(document, "Kernel|Total time|Dispatches|Mean|% of kernel time", 1);
    for (size_t i = 0; i < card_top_kernels(card); i++) {
        const struct kernel_row *row = &card->kernels.items[i];
        add_row(table, cut_name(row->name).text, show_in_unit(row->duration_ns, "ns").text,
                show_in_unit(row->dispatches, "count").text,
                row->dispatches > 0 ? show_in_unit(row->duration_ns / row->dispatches, "ns").text
                                    : "–",
                path_of("%.1f", 100 * row->duration_ns / fmax(1, card->kernel_ns)).text);
    }
}

static void write_metadata(struct document *document, const struct source *source)
{
    add_section(document, "Report Metadata");
    struct doc_table *table = add_table(document, "Item|Value", NO_NUMBERS);
    add_row(table, text_equal(source->type, "tsdb") ? "Server" : "Directory", source->location);
    add_row(table, "Queries", show_whole(source->queries).text);
    add_row(table, "Query time", show_seconds(source->query_seconds).text);
    add_row(table, "Generated", show_time((double)time(NULL)).text);
}

struct document *card_document(const struct card *card)
{
    struct document *document = document_new(path_of("Job %s", card->scope->jobid).text);
    write_info(document, card);
    add_section(document, "Metrics Stats");
    write_gauges(document, card);
    write_totals(document, card);
    write_hardware(document, card);
    write_kernels(document, card);
    if (card->gpus || card->scope->fleet.nodes.count > 1)
        write_variance(document, card);
    write_health(document, card);
    if (!text_equal(card->scope->source->type, "run")) /* its page must not change with the day */
        write_metadata(document, card->scope->source);
    return document;
}
