/* The rows of levels. */
#include <math.h>

#include "analysis/card/steps.h"
#include "base/text.h"
#include "format/number.h"

enum {
    SCREENED_ORDER = 10, /* after the gauges that are listed for GPUs */
    SCALED_AT_ONCE = 256,
};

struct gauge_reader {
    struct worksheet *sheet;
    const struct row_spec *spec;
    const struct feed *feed;
    bool integrates;
    struct claims claims;
    summary_list summaries;
    struct distribution distribution;
    struct plot_builder plot;
    struct baseline baseline;
    text_list metrics;

    struct map memory_sizes;
    struct rate_builder rates;
    struct channel_summary *rate_summary; /* the next that may get a node's rates */
};

static bool are_all_zero(const struct readings *readings)
{
    for (size_t i = 0; i < readings->count; i++)
        if (readings->values[i] != 0)
            return false;
    return true;
}

/* By trapezoids, and not across a gap. */
static void integrate(struct channel_summary *summary, const struct readings *readings)
{
    struct sample before = summary->last;
    for (size_t i = 0; i < readings->count; i++) {
        struct sample next = {readings->times[i], readings->values[i]};
        if (next.time - before.time <= summary->channel.gap &&
            !channel_was_away(&summary->channel, (struct span){before.time, next.time}))
            summary->integral += (next.time - before.time) * (next.value + before.value) / 2;
        before = next;
    }
}

/* A power's leading zeros are held back until it is known that the card measures at all. */
static void add_levels(struct gauge_reader *reader, struct channel_summary *summary,
                       const struct readings *readings)
{
    enum role role = reader->spec->role;
    bool was_silent = role == ROLE_POWER && summary->min == 0 && summary->max == 0;
    if (!was_silent || !are_all_zero(readings)) {
        for (int64_t i = 0; was_silent && i < (int64_t)summary->count; i++)
            distribution_add(&reader->distribution, &(double){0}, 1);
        distribution_add(&reader->distribution, readings->values, readings->count);
        plot_add(&reader->plot, device_of(&summary->channel), readings);
        baseline_add(&reader->baseline, readings);
    }
    if (role == ROLE_TEMPERATURE || role == ROLE_MEMORY_TEMPERATURE)
        watch_heat(summary, role, readings);
    if (reader->integrates)
        integrate(summary, readings);
    hangs_watch(&reader->sheet->lulls, role, &summary->channel, readings);
    summary_add_levels(summary, readings);
}

static bool admit(struct gauge_reader *reader, struct channel_summary *summary,
                  const struct readings *readings)
{
    const struct feed *feed = reader->feed;
    if (summary->scale == 0) {
        summary->scale =
            feed->reading == READ_SHARE_OF_MEMORY
                ? 100 / memory_size_of(&reader->memory_sizes, &summary->channel, readings)
                : feed_scale(feed);
        summary->is_left_out =
            !isfinite(summary->scale) || !claims_admit(&reader->claims, feed, &summary->channel);
        if (!summary->is_left_out)
            text_list_add(&reader->metrics, summary->channel.series->metric);
    }
    return !summary->is_left_out;
}

static void take_levels(struct channel_summary *summary, const struct readings *readings,
                        void *context)
{
    struct gauge_reader *reader = context;
    if (!admit(reader, summary, readings))
        return;
    for (size_t done = 0; done < readings->count; done += SCALED_AT_ONCE) {
        double scaled[SCALED_AT_ONCE];
        size_t count =
            readings->count - done < SCALED_AT_ONCE ? readings->count - done : SCALED_AT_ONCE;
        for (size_t i = 0; i < count; i++)
            scaled[i] = readings->values[done + i] * summary->scale;
        add_levels(reader, summary,
                   &(struct readings){readings->times + done, scaled, .count = count});
    }
}

static void take_steps(struct channel_summary *summary, const struct readings *steps, void *context)
{
    struct gauge_reader *reader = context;
    if (admit(reader, summary, steps))
        rates_add(&reader->rates, summary, steps);
}

static void take_rate(const struct node *node, double time, double rate, void *context)
{
    struct gauge_reader *reader = context;
    while (reader->rate_summary->channel.node != node)
        reader->rate_summary++;
    add_levels(reader, reader->rate_summary, &(struct readings){&time, &rate, .count = 1});
}

/* Makes one summary of each node's counters. Returns the mean number of cores of a node, if the
 * counters are those of cores. */
static double read_node_rates(struct gauge_reader *reader, struct scope *scope)
{
    summary_list counters = {0};
    size_t before = reader->summaries.count;
    double cores = 0;
    reader->rates = rates_begin(scope);
    summaries_read(&counters, scope, reader->feed->metric, take_steps, reader);
    array_each (counter, &counters) {
        const struct channel *part = &counter->channel;
        if (counter == counters.items || counter[-1].channel.node != part->node)
            array_push(&reader->summaries)->channel =
                (struct channel){.series = part->series, .node = part->node, .heard = NO_SPAN};
        struct channel *whole = &reader->summaries.items[reader->summaries.count - 1].channel;
        whole->gap = fmax(whole->gap, part->gap);
        whole->heard = span_join(whole->heard, part->heard);
        whole->dropped += part->dropped;
        spans_unite(&whole->covered, &part->covered);
        cores += text_equal(series_label(part->series, "mode"), "user");
    }
    if (counters.count) {
        reader->rate_summary = reader->summaries.items + before;
        cores /= (double)(reader->summaries.count - before);
    }
    rates_finish(&reader->rates, take_rate, reader);
    summaries_free(&counters);
    summaries_sort(&reader->summaries);
    return cores;
}

/* Returns what read_node_rates does. */
static double read_feeds(struct gauge_reader *reader, struct scope *scope)
{
    double cores = 0;
    for (reader->feed = reader->spec->feeds; reader->feed->metric; reader->feed++) {
        if (!source_offers(scope->source, reader->feed->metric))
            continue;
        if (reader->feed->reading == READ_SHARE_OF_MEMORY)
            reader->memory_sizes = memory_sizes_read(scope);
        if (reader->feed->reading == READ_NODE_RATE)
            cores = fmax(cores, read_node_rates(reader, scope));
        else
            summaries_read(&reader->summaries, scope, reader->feed->metric, take_levels, reader);
    }
    return cores;
}

static bool has_measured(const struct channel_summary *summary)
{
    return summary->min != 0 || summary->max != 0;
}

static struct statistics pool_summaries(const summary_list *summaries)
{
    struct statistics all = {.min = INFINITY, .max = -INFINITY};
    double squares = 0;
    array_each (summary, summaries) {
        all.n += summary->count;
        all.mean += summary_mean(summary) * summary->count;
        all.min = fmin(all.min, summary->min);
        all.max = fmax(all.max, summary->max);
    }
    all.mean /= all.n;
    array_each (summary, summaries) {
        double apart = summary_mean(summary) - all.mean;
        squares += summary->squares - summary->sum * summary->sum / summary->count +
                   summary->count * apart * apart;
    }
    all.cv = all.mean != 0 ? sqrt(fmax(0, squares) / all.n) / fabs(all.mean) : 0;
    return all;
}

static void compare_levels(struct card *card, const struct gauge_reader *reader, double cv)
{
    const struct row_spec *spec = reader->spec;
    struct keyed_sums nodes = {0}, gpus = {0};
    array_each (summary, &reader->summaries) {
        double mean = summary_mean(summary), weight = spec->role == ROLE_POWER ? summary->count : 1,
               correction = baseline_correction(&reader->baseline, &summary->channel.covered);
        keyed_add(&nodes,
                  (struct keyed_value){summary_node(summary), NULL, mean * weight, summary->max,
                                       correction * weight},
                  weight);
        if (text_equal(spec->subject.source, "GPU"))
            keyed_add(&gpus,
                      (struct keyed_value){summary_node(summary), summary_card(summary),
                                           mean * summary->count, summary->max,
                                           correction * summary->count},
                      summary->count);
    }
    bool may_vary = number_round(cv, 4) > card->options.cv_threshold;
    struct comparison comparison = {FAMILY_ROWS,
                                    BY_NODE,
                                    spec->subject,
                                    "temporal_mean",
                                    .order = (int)(spec - gauge_specs),
                                    .keys = keyed_finish(&nodes, true)};
    card_compare(card, comparison, may_vary);
    comparison.axis = BY_GPU;
    comparison.order = spec->gpu_order ? spec->gpu_order : SCREENED_ORDER + comparison.order;
    comparison.is_only_screened = !spec->gpu_order;
    comparison.keys = keyed_finish(&gpus, true);
    card_compare(card, comparison, may_vary);
}

static double mean_logical_cores(struct scope *scope)
{
    summary_list summaries = {0};
    summaries_read(&summaries, scope, "omnistat_host_cpu_num_logical_cores", NULL, NULL);
    summaries_read(&summaries, scope, "firn_cpu_cores", NULL, NULL);
    summaries_keep(&summaries, summary_has_levels);
    double cores = summaries.count ? pool_summaries(&summaries).mean : 0;
    summaries_free(&summaries);
    return cores;
}

static void add_integral_row(struct gauge_reader *reader, const struct row_spec *spec)
{
    text_list metrics = {0};
    array_each (metric, &reader->metrics)
        *array_push(&metrics) = *metric;
    array_each (summary, &reader->summaries) {
        struct counter_total *total = &summary->channel.total;
        *total = (struct counter_total){summary->integral,
                                        .span = spans_extent(&summary->channel.covered)};
        *array_push(&total->unknown) = total->span;
        spans_subtract(&total->unknown, &summary->channel.covered, 0);
        total->filled = total->span;
        total->first_rate = summary->first.value;
        total->last_rate = summary->last.value;
        counter_total_extend(total, summary->channel.heard, summary->channel.gap);
        summary->channel.dropped = 0; /* the gauge's row has counted them */
        summary->scale = 1;
    }
    card_add_total(reader->sheet, spec, &reader->summaries, metrics);
}

static void add_row(struct gauge_reader *reader, struct gauge_row *row)
{
    struct worksheet *sheet = reader->sheet;
    const struct row_spec *spec = reader->spec;
    row->coverage =
        coverage_table_add(&sheet->coverage_table, spec->subject.label, spec, &reader->summaries);
    if (spec->role == ROLE_TEMPERATURE)
        card_check_by(sheet->card, CHECK_THERMAL, row->coverage);
    if (spec->role == ROLE_TEMPERATURE || spec->role == ROLE_MEMORY_TEMPERATURE)
        note_heat(sheet, spec->role, &reader->summaries);
    if (spec->role == ROLE_DRAM_ACTIVITY)
        card_check_by(sheet->card, CHECK_HANG, row->coverage);
    summaries_keep(&reader->summaries,
                   spec->role == ROLE_POWER ? has_measured : summary_has_levels);
    if (!reader->summaries.count)
        return;
    if (row->cores == 0 && spec->role == ROLE_CPU_UTILIZATION)
        row->cores = mean_logical_cores(sheet->card->scope);
    row->statistics = pool_summaries(&reader->summaries);
    take_percentiles(&row->statistics, &reader->distribution);
    baseline_finish(&reader->baseline);
    compare_levels(sheet->card, reader, row->statistics.cv);
    if (reader->integrates)
        add_integral_row(reader, spec_named(counter_specs, spec->subject.name));
    row->metrics = reader->metrics;
    *array_push(&sheet->card->gauges) = *row;
    reader->metrics = (text_list){0};
    row->plot = (struct gauge_plot){0};
}

static void read_gauge(struct worksheet *sheet, const struct row_spec *spec)
{
    struct card *card = sheet->card;
    struct gauge_reader reader = {sheet,
                                  spec,
                                  .integrates = spec_named(counter_specs, spec->subject.name),
                                  .claims = claims_new(),
                                  .plot = plot_begin(card),
                                  .baseline = baseline_begin(card->scope)};
    struct gauge_row row = {spec->subject, .cores = read_feeds(&reader, card->scope),
                            .order = (size_t)(spec - gauge_specs)};
    row.plot = plot_finish(&reader.plot);
    if (reader.summaries.count)
        add_row(&reader, &row);
    plot_free(&row.plot);
    array_free(&reader.metrics);
    distribution_free(&reader.distribution);
    free(reader.baseline.bins);
    map_free(&reader.claims.by_device);
    map_free(&reader.memory_sizes);
    summaries_free(&reader.summaries);
}

void card_gauges(struct worksheet *sheet, bool wants_all)
{
    for (const struct row_spec *spec = gauge_specs; spec->subject.name; spec++)
        if (spec->feeds->metric && (wants_all || spec->role == ROLE_UTILIZATION ||
                                    spec->role == ROLE_POWER || spec->role == ROLE_TEMPERATURE))
            read_gauge(sheet, spec);
}
