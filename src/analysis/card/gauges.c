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
    trace_list traces;
    struct distribution distribution;
    struct course_builder course;
    struct baseline baseline;
    text_list metrics;

    struct map memory_sizes;
    struct rate_builder rates;
    struct trace *rate_trace; /* the next that may get a node's rates */
};

static bool are_all_zero(const struct readings *readings)
{
    for (size_t i = 0; i < readings->count; i++)
        if (readings->values[i] != 0)
            return false;
    return true;
}

/* By trapezoids, and not across a gap. */
static void integrate(struct trace *trace, const struct readings *readings)
{
    struct sample before = trace->last;
    for (size_t i = 0; i < readings->count; i++) {
        struct sample next = {readings->times[i], readings->values[i]};
        if (next.time - before.time <= trace->channel.gap &&
            !channel_was_away(&trace->channel, (struct span){before.time, next.time}))
            trace->integral += (next.time - before.time) * (next.value + before.value) / 2;
        before = next;
    }
}

/* A power's leading zeros are held back until it is known that the card measures at all. */
static void add_levels(struct gauge_reader *reader, struct trace *trace,
                       const struct readings *readings)
{
    enum role role = reader->spec->role;
    bool was_silent = role == ROLE_POWER && trace->min == 0 && trace->max == 0;
    if (!was_silent || !are_all_zero(readings)) {
        for (int64_t i = 0; was_silent && i < (int64_t)trace->count; i++)
            distribution_add(&reader->distribution, &(double){0}, 1);
        distribution_add(&reader->distribution, readings->values, readings->count);
        course_add(&reader->course, (struct device){trace->channel.node, trace->channel.gpu},
                   readings);
        baseline_add(&reader->baseline, readings);
    }
    if (role == ROLE_TEMPERATURE || role == ROLE_MEMORY_TEMPERATURE)
        watch_heat(trace, role, readings);
    if (reader->integrates)
        integrate(trace, readings);
    hangs_watch(&reader->sheet->lulls, role, &trace->channel, readings);
    trace_add_levels(trace, readings);
}

static bool admit(struct gauge_reader *reader, struct trace *trace, const struct readings *readings)
{
    const struct feed *feed = reader->feed;
    if (trace->scale == 0) {
        trace->scale = feed->reading == READ_SHARE_OF_MEMORY
                           ? 100 / memory_size_of(&reader->memory_sizes, &trace->channel, readings)
                       : feed->scale != 0 ? feed->scale
                                          : 1;
        trace->is_left_out =
            !isfinite(trace->scale) || !claims_admit(&reader->claims, feed, &trace->channel);
        if (!trace->is_left_out)
            text_list_add(&reader->metrics, trace->channel.series->metric);
    }
    return !trace->is_left_out;
}

static void take_levels(struct trace *trace, const struct readings *readings, void *context)
{
    struct gauge_reader *reader = context;
    if (!admit(reader, trace, readings))
        return;
    for (size_t done = 0; done < readings->count; done += SCALED_AT_ONCE) {
        double scaled[SCALED_AT_ONCE];
        size_t count =
            readings->count - done < SCALED_AT_ONCE ? readings->count - done : SCALED_AT_ONCE;
        for (size_t i = 0; i < count; i++)
            scaled[i] = readings->values[done + i] * trace->scale;
        add_levels(reader, trace,
                   &(struct readings){readings->times + done, scaled, .count = count});
    }
}

static void take_steps(struct trace *trace, const struct readings *steps, void *context)
{
    struct gauge_reader *reader = context;
    if (admit(reader, trace, steps))
        rates_add(&reader->rates, trace, steps);
}

static void take_rate(const struct node *node, double time, double rate, void *context)
{
    struct gauge_reader *reader = context;
    while (reader->rate_trace->channel.node != node)
        reader->rate_trace++;
    add_levels(reader, reader->rate_trace, &(struct readings){&time, &rate, .count = 1});
}

/* Makes one trace of each node's counters. Returns the mean number of cores of a node, if the
 * counters are those of cores. */
static double read_node_rates(struct gauge_reader *reader, struct scope *scope)
{
    trace_list counters = {0};
    size_t before = reader->traces.count;
    double cores = 0;
    reader->rates = rates_begin(scope);
    traces_read(&counters, scope, reader->feed->metric, take_steps, reader);
    array_each (counter, &counters) {
        const struct channel *part = &counter->channel;
        if (counter == counters.items || counter[-1].channel.node != part->node)
            array_push(&reader->traces)->channel =
                (struct channel){.series = part->series, .node = part->node, .heard = NO_SPAN};
        struct channel *whole = &reader->traces.items[reader->traces.count - 1].channel;
        whole->gap = fmax(whole->gap, part->gap);
        whole->heard = span_join(whole->heard, part->heard);
        whole->dropped += part->dropped;
        spans_unite(&whole->covered, &part->covered);
        cores += text_equal(series_label(part->series, "mode"), "user");
    }
    if (counters.count) {
        reader->rate_trace = reader->traces.items + before;
        cores /= (double)(reader->traces.count - before);
    }
    rates_finish(&reader->rates, take_rate, reader);
    traces_free(&counters);
    traces_sort(&reader->traces);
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
            traces_read(&reader->traces, scope, reader->feed->metric, take_levels, reader);
    }
    return cores;
}

static bool has_measured(const struct trace *trace)
{
    return trace->min != 0 || trace->max != 0;
}

static struct statistics pool_traces(const trace_list *traces)
{
    struct statistics all = {.min = INFINITY, .max = -INFINITY};
    double squares = 0;
    array_each (trace, traces) {
        all.n += trace->count;
        all.mean += trace_mean(trace) * trace->count;
        all.min = fmin(all.min, trace->min);
        all.max = fmax(all.max, trace->max);
    }
    all.mean /= all.n;
    array_each (trace, traces) {
        double apart = trace_mean(trace) - all.mean;
        squares +=
            trace->squares - trace->sum * trace->sum / trace->count + trace->count * apart * apart;
    }
    all.cv = all.mean != 0 ? sqrt(fmax(0, squares) / all.n) / fabs(all.mean) : 0;
    return all;
}

static void compare_levels(struct card *card, const struct gauge_reader *reader, double cv)
{
    const struct row_spec *spec = reader->spec;
    struct keyed_sums nodes = {0}, gpus = {0};
    array_each (trace, &reader->traces) {
        double mean = trace_mean(trace), weight = spec->role == ROLE_POWER ? trace->count : 1,
               correction = baseline_correction(&reader->baseline, &trace->channel.covered);
        keyed_add(&nodes,
                  (struct keyed_value){trace_node(trace), NULL, mean * weight, trace->max,
                                       correction * weight},
                  weight);
        if (text_equal(spec->subject.source, "GPU"))
            keyed_add(&gpus,
                      (struct keyed_value){trace_node(trace), trace_card(trace),
                                           mean * trace->count, trace->max,
                                           correction * trace->count},
                      trace->count);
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
    trace_list traces = {0};
    traces_read(&traces, scope, "omnistat_host_cpu_num_logical_cores", NULL, NULL);
    traces_read(&traces, scope, "firn_cpu_cores", NULL, NULL);
    traces_keep(&traces, trace_has_levels);
    double cores = traces.count ? pool_traces(&traces).mean : 0;
    traces_free(&traces);
    return cores;
}

static void add_integral_row(struct gauge_reader *reader, const struct row_spec *spec)
{
    text_list metrics = {0};
    array_each (metric, &reader->metrics)
        *array_push(&metrics) = *metric;
    array_each (trace, &reader->traces) {
        struct counter_total *total = &trace->channel.total;
        *total =
            (struct counter_total){trace->integral, .span = spans_extent(&trace->channel.covered)};
        *array_push(&total->unknown) = total->span;
        spans_subtract(&total->unknown, &trace->channel.covered, 0);
        total->filled = total->span;
        total->first_rate = trace->first.value;
        total->last_rate = trace->last.value;
        counter_total_extend(total, trace->channel.heard, trace->channel.gap);
        trace->channel.dropped = 0; /* the gauge's row has counted them */
        trace->scale = 1;
    }
    card_add_total(reader->sheet, spec, &reader->traces, metrics);
}

static void add_row(struct gauge_reader *reader, struct gauge_row *row)
{
    struct worksheet *sheet = reader->sheet;
    const struct row_spec *spec = reader->spec;
    row->coverage = roll_call_add(&sheet->call, spec->subject.label, spec, &reader->traces);
    if (spec->role == ROLE_TEMPERATURE)
        card_check_by(sheet->card, CHECK_THERMAL, row->coverage);
    if (spec->role == ROLE_TEMPERATURE || spec->role == ROLE_MEMORY_TEMPERATURE)
        note_heat(sheet, spec->role, &reader->traces);
    if (spec->role == ROLE_DRAM_ACTIVITY)
        card_check_by(sheet->card, CHECK_HANG, row->coverage);
    traces_keep(&reader->traces, spec->role == ROLE_POWER ? has_measured : trace_has_levels);
    if (!reader->traces.count)
        return;
    if (row->cores == 0 && spec->role == ROLE_CPU_UTILIZATION)
        row->cores = mean_logical_cores(sheet->card->scope);
    row->statistics = pool_traces(&reader->traces);
    take_percentiles(&row->statistics, &reader->distribution);
    baseline_finish(&reader->baseline);
    compare_levels(sheet->card, reader, row->statistics.cv);
    if (reader->integrates)
        add_integral_row(reader, spec_named(counter_specs, spec->subject.name));
    row->metrics = reader->metrics;
    *array_push(&sheet->card->gauges) = *row;
    reader->metrics = (text_list){0};
    row->course = (struct course){0};
}

static void read_gauge(struct worksheet *sheet, const struct row_spec *spec)
{
    struct card *card = sheet->card;
    struct gauge_reader reader = {sheet,
                                  spec,
                                  .integrates = spec_named(counter_specs, spec->subject.name),
                                  .claims = claims_new(),
                                  .course = course_begin(card),
                                  .baseline = baseline_begin(card->scope)};
    struct gauge_row row = {spec->subject, .cores = read_feeds(&reader, card->scope),
                            .order = (size_t)(spec - gauge_specs)};
    row.course = course_finish(&reader.course);
    if (reader.traces.count)
        add_row(&reader, &row);
    course_free(&row.course);
    array_free(&reader.metrics);
    distribution_free(&reader.distribution);
    free(reader.baseline.bins);
    map_free(&reader.claims.by_device);
    map_free(&reader.memory_sizes);
    traces_free(&reader.traces);
}

void card_gauges(struct worksheet *sheet, bool wants_all)
{
    for (const struct row_spec *spec = gauge_specs; spec->subject.name; spec++)
        if (spec->feeds->metric && (wants_all || spec->role == ROLE_UTILIZATION ||
                                    spec->role == ROLE_POWER || spec->role == ROLE_TEMPERATURE))
            read_gauge(sheet, spec);
}
