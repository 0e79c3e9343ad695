/* The rows of totals, and those of their rates. */
#include <math.h>

#include "analysis/card/steps.h"
#include "base/text.h"

#define MISSED_STEP_SHARE 0.9
enum {
    COUNTER_ORDER = 100 /* after all gauges */
};

struct counter_reader {
    const struct feed *feed;
    struct claims claims;
    text_list metrics;
    bool plots_rates;
    struct rate_builder rates;
};

static void take_steps(struct channel_summary *summary, const struct readings *steps, void *context)
{
    struct counter_reader *reader = context;
    if (summary->scale == 0) {
        summary->scale = feed_scale(reader->feed);
        summary->is_left_out = !claims_admit(&reader->claims, reader->feed, &summary->channel);
        if (summary->is_left_out)
            return;
        text_list_add(&reader->metrics, summary->channel.series->metric);
    }
    if (reader->plots_rates)
        rates_add(&reader->rates, summary, steps);
}

static double growth_of(const struct channel_summary *summary)
{
    return summary->scale * summary->channel.total.growth;
}

static double counted_seconds(const struct channel_summary *summary)
{
    return span_seconds(summary->channel.total.filled) -
           spans_seconds(&summary->channel.total.unknown);
}

/* The summaries of one node are adjacent. */
static const struct channel_summary *end_of_node(const summary_list *summaries,
                                                 const struct channel_summary *first)
{
    const struct channel_summary *end = first + 1;
    while (end < summaries->items + summaries->count && end->channel.node == first->channel.node)
        end++;
    return end;
}

/* The most GPUs that any node has in the row. */
static ptrdiff_t most_gpus(const summary_list *summaries)
{
    ptrdiff_t most = 0;
    for (const struct channel_summary *first = summaries->items, *end;
         first < summaries->items + summaries->count; first = end) {
        end = end_of_node(summaries, first);
        most = first->channel.gpu && end - first > most ? end - first : most;
    }
    return most;
}

struct totals {
    keyed_list nodes, gpus;
    keyed_list rates; /* a node's growth over its counters' span, if that is at least an interval */
};

static struct totals add_up(const struct scope *scope, const struct row_spec *spec,
                            const summary_list *summaries)
{
    struct keyed_sums nodes = {0}, gpus = {0};
    keyed_list rates = {0};
    ptrdiff_t full_node = most_gpus(summaries);
    double longest = 0;
    array_each (summary, summaries)
        longest = fmax(longest, counted_seconds(summary));
    for (const struct channel_summary *first = summaries->items, *end;
         first < summaries->items + summaries->count; first = end) {
        struct span span = NO_SPAN;
        struct keyed_value node = {summary_node(first)};
        end = end_of_node(summaries, first);
        for (const struct channel_summary *summary = first; summary < end; summary++) {
            struct keyed_value key =
                key_of_total(summary, growth_of(summary),
                             spec->by_process ? longest : counted_seconds(summary), longest);
            node.value += key.value;
            node.correction += key.correction;
            if (text_equal(spec->subject.source, "GPU"))
                keyed_add(&gpus, key, 0);
            span = span_join(span, summary->channel.total.filled);
        }
        node.correction = first->channel.gpu && end - first < full_node ? NAN : node.correction;
        keyed_add(&nodes, node, 0);
        double seconds = spans_seconds_in(&first->channel.node->held, span);
        if (node.value > 0 && seconds >= scope->interval && isfinite(node.value / seconds))
            *array_push(&rates) =
                (struct keyed_value){node.instance, NULL, node.value / seconds,
                                     .correction = isnan(node.correction) ? NAN : 0};
    }
    return (struct totals){keyed_finish(&nodes, false), keyed_finish(&gpus, false), rates};
}

static void plot_rate(const struct node *node, double time, double rate, void *plot)
{
    plot_add(plot, (struct device){node}, &(struct readings){&time, &rate, .count = 1});
}

static void add_rate_row(struct card *card, const struct row_spec *spec,
                         const struct counter_row *total, keyed_list rates,
                         struct rate_builder *builder)
{
    struct plot_builder plot = plot_begin(card);
    rates_finish(builder, plot_rate, &plot);
    struct gauge_row row = {spec->subject, statistics_of(&rates), .plot = plot_finish(&plot),
                            .order = (size_t)(spec - gauge_specs), .coverage = total->coverage};
    array_each (metric, &total->metrics)
        *array_push(&row.metrics) = *metric;
    *array_push(&card->gauges) = row;
    card_compare(card,
                 (struct comparison){FAMILY_ROWS, BY_NODE, spec->subject, "rate",
                                     .order = (int)row.order, .keys = rates},
                 true);
}

/* A counter may lack a sample or two at an end, where its device's other rows have them. And each
 * target is scraped at a moment of its own, so up to an interval of the job lies outside its
 * samples. */
static void fill_in_ends(struct worksheet *sheet, struct channel *channel)
{
    const struct scope *scope = sheet->card->scope;
    const struct presence *device =
        map_find(&sheet->coverage_table.presences, &(struct device){channel->node, channel->gpu});
    struct span own = channel->total.filled, window = {scope->start, scope->end};
    struct span others = !device ? own : channel->gpu ? device->heard : device->host_heard;
    double missed = MISSED_STEP_SHARE * channel->step;
    if (!scope->is_from_firn) /* firn's sensors each begin and end at their own times */
        counter_total_extend(
            &channel->total,
            (struct span){own.first - others.first > missed ? others.first : own.first,
                          others.last - own.last > missed ? others.last : own.last},
            channel->gap);
    if (text_matches_any(channel->series->metric, "DCGM_* node_*") ||
        series_label(channel->series, "job"))
        counter_total_extend(&channel->total, window, nextafter(channel->step, 0));
}

/* Returns the nodes' rates. Adds no row if no summary has any growth. */
static keyed_list add_row(struct worksheet *sheet, const struct row_spec *spec,
                          summary_list *summaries, text_list metrics)
{
    struct card *card = sheet->card;
    struct counter_row row = {spec->subject, .metrics = metrics,
                              .order = (size_t)(spec - counter_specs)};
    if (summaries->count)
        row.coverage =
            coverage_table_add(&sheet->coverage_table, spec->subject.label, spec, summaries);
    summaries_keep(summaries, summary_has_growth);
    if (!summaries->count) {
        array_free(&metrics);
        return (keyed_list){0};
    }
    array_each (summary, summaries) {
        fill_in_ends(sheet, &summary->channel);
        row.total += growth_of(summary);
        row.estimated += summary->scale * summary->channel.total.estimated;
        row.doubtful += summary->scale * summary->channel.total.doubtful;
        if (summary->channel.total.frozen_since != 0 && summary->channel.total.growth > 0)
            card_indicate(card,
                          (struct indicator){CHECK_REPORTING, SEVERITY_WARNING,
                                             silence_names[SILENCE_FROZEN], summary_node(summary),
                                             summary_card(summary), 1,
                                             .span = moment(summary->channel.total.frozen_since)});
        row.resets += summary->channel.total.resets;
    }
    *array_push(&card->counters) = row;
    struct totals totals = add_up(card->scope, spec, summaries);
    struct comparison comparison = {FAMILY_ROWS, .subject = spec->subject, .reduction = "total",
                                    .order = COUNTER_ORDER + (int)row.order};
    card_compare_devices(card, comparison, totals.nodes, totals.gpus);
    return totals.rates;
}

void card_add_total(struct worksheet *sheet, const struct row_spec *spec, summary_list *summaries,
                    text_list metrics)
{
    keyed_list rates = add_row(sheet, spec, summaries, metrics);
    array_free(&rates);
}

static void read_counter(struct worksheet *sheet, const struct row_spec *spec)
{
    struct card *card = sheet->card;
    const struct row_spec *rate_spec = spec_named(gauge_specs, spec->subject.name);
    struct counter_reader reader = {.claims = claims_new(), .plots_rates = rate_spec && card->bins};
    reader.rates = rates_begin(card->scope);
    summary_list summaries = {0};
    for (reader.feed = spec->feeds; reader.feed->metric; reader.feed++)
        summaries_read(&summaries, card->scope, reader.feed->metric, take_steps, &reader);
    keyed_list rates = add_row(sheet, spec, &summaries, reader.metrics);
    if (summaries.count && rate_spec)
        add_rate_row(card, rate_spec, &card->counters.items[card->counters.count - 1], rates,
                     &reader.rates);
    else
        array_free(&rates);
    map_free(&reader.rates.sums);
    map_free(&reader.claims.by_device);
    summaries_free(&summaries);
}

void card_counters(struct worksheet *sheet)
{
    for (const struct row_spec *spec = counter_specs; spec->subject.name; spec++)
        if (spec->feeds->metric)
            read_counter(sheet, spec);
}
