/* The GPUs' hardware counters, and the FLOPs that follow from them. */
#include <math.h>
#include <string.h>

#include "analysis/card/steps.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

/* A cumulative counter falls only at a reset; readings of single intervals fall half the time. */
#define FALLING_SHARE 0.2
#define LANES 64
#define FLOPS_PER_MATRIX_OP 512

/* What a channel's course has shown so far. */
struct course_so_far {
    double changes, falls; /* falls to 0 are left out */
    struct counter counter;
};

typedef ARRAY(struct course_so_far) course_list;

/* The traces of one counter, in order of GPU. */
struct group {
    const struct trace *first, *end;
    const course_list *courses;
};

static void ignore_step(struct span step, double growth, void *context)
{
    (void)step, (void)growth, (void)context;
}

static void take_readings(struct trace *trace, const struct readings *readings, void *context)
{
    course_list *courses = context;
    while (courses->count <= trace->channel.number)
        array_push(courses)->counter.nature.most_per_second = INFINITY;
    struct course_so_far *course = &courses->items[trace->channel.number];
    struct sample before =
        trace->count > 0 ? trace->last : (struct sample){readings->times[0], readings->values[0]};
    for (size_t i = 0; i < readings->count; i++) {
        struct sample sample = {readings->times[i], readings->values[i]};
        course->changes += sample.value != before.value;
        course->falls += sample.value < before.value && sample.value != 0;
        if (channel_was_away(&trace->channel, (struct span){before.time, sample.time}))
            counter_pause(&course->counter, (struct step_sink){ignore_step});
        counter_add(&course->counter, sample.time, sample.value, (struct step_sink){ignore_step});
        before = sample;
    }
    trace_add_levels(trace, readings);
}

static int by_counter(const void *a_pointer, const void *b_pointer)
{
    const struct trace *a = a_pointer, *b = b_pointer;
    int order = strcmp(trace_label(a, "name"), trace_label(b, "name"));
    order = order ? order : strcmp(trace_node(a), trace_node(b));
    return order ? order : strcmp(trace_card(a), trace_card(b));
}

/* The share of the samples that are fresh readings, if the counter takes turns with others; else 0.
 */
static double multiplexed_share(struct group group)
{
    double changes = 0, falls = 0, samples = 0, series = 0;
    for (const struct trace *trace = group.first; trace < group.end; trace++) {
        const struct course_so_far *course = &group.courses->items[trace->channel.number];
        changes += course->changes;
        falls += course->falls;
        samples += course->changes != 0 ? trace->count : 0;
        series += course->changes > 0;
    }
    return falls >= 2 * series && falls > FALLING_SHARE * changes ? (changes + series) / samples
                                                                  : 0;
}

static double seconds_of_trace(const struct trace *trace, bool multiplexed)
{
    return multiplexed ? trace->last.time - trace->first.time
                       : span_seconds(trace->channel.total.span);
}

/* Returns the sum of its GPUs' spans. */
static double add_counter(struct card *card, struct group group)
{
    double fresh = multiplexed_share(group), spans = 0, longest = 0;
    bool multiplexed = fresh != 0;
    struct hardware_row row = {trace_label(group.first, "name"),
                               .time_coverage = multiplexed ? fresh : 1, .monotonic = !multiplexed};
    struct keyed_sums nodes = {0}, gpus = {0};
    for (const struct trace *trace = group.first; trace < group.end; trace++)
        longest = fmax(longest, seconds_of_trace(trace, multiplexed));
    for (const struct trace *trace = group.first; trace < group.end; trace++) {
        /* Each repeat of a reading stands in for an interval in which the counter was not read. */
        double total = multiplexed ? trace_mean(trace) * trace->count : trace->channel.total.growth,
               seconds = seconds_of_trace(trace, multiplexed);
        struct keyed_value key = key_of_total(
            trace, total, multiplexed ? spans_seconds(&trace->channel.covered) : seconds, longest);
        keyed_add(&nodes, key_of_node(key), 0);
        keyed_add(&gpus, key, 0);
        spans += fmin(seconds, card_seconds(card));
        row.total += total;
        row.monotonic &= !trace->channel.total.resets;
    }
    row.series = (double)gpus.keys.count;
    row.span_seconds = spans / row.series;
    row.gpu_coverage = row.series / fmax(row.series, (double)card->gpus);
    row.total /= row.gpu_coverage;
    struct comparison comparison = {FAMILY_HARDWARE,
                                    BY_NODE,
                                    {"GPU", row.counter, row.counter, "count"},
                                    "total",
                                    row.counter,
                                    (int)card->hardware.count,
                                    keyed_finish(&nodes, false)};
    *array_push(&card->hardware) = row;
    card_compare(card, comparison, true);
    comparison.axis = BY_GPU;
    comparison.keys = keyed_finish(&gpus, false);
    card_compare(card, comparison, true);
    return spans;
}

static void add_term(const struct card *card, struct flops_row *row, const char *operation,
                     const char *precision, double weight)
{
    struct path name = path_of("SQ_INSTS_VALU_%s_%s", operation, precision);
    array_each (counter, &card->hardware) {
        if (text_equal(counter->counter, name.text)) {
            row->total += weight * counter->total;
            row->estimated |= counter->time_coverage < 1 || counter->gpu_coverage < 1;
            row->monotonic &= counter->monotonic;
        }
    }
}

static void add_flops(struct card *card, double span_seconds)
{
    static const struct {
        const char *kind, *precision, *in_counter;
    } kinds[] = {
        {"vector", "f16", "F16"},   {"vector", "f32", "F32"}, {"vector", "f64", "F64"},
        {"matrix", "bf16", "BF16"}, {"matrix", "f16", "F16"}, {"matrix", "f32", "F32"},
        {"matrix", "f64", "F64"},   {"matrix", "f8", "F8"},   {"matrix", "f6f4", "F6F4"},
    };
    for (size_t i = 0; i < COUNT_OF(kinds) && card_seconds(card) > 0; i++) {
        struct flops_row row = {kinds[i].precision, kinds[i].kind, .span_seconds = span_seconds,
                                .monotonic = true};
        if (text_equal(row.kind, "matrix")) {
            add_term(card, &row, "MFMA_MOPS", kinds[i].in_counter, FLOPS_PER_MATRIX_OP);
        } else {
            add_term(card, &row, "ADD", kinds[i].in_counter, LANES);
            add_term(card, &row, "MUL", kinds[i].in_counter, LANES);
            add_term(card, &row, "TRANS", kinds[i].in_counter, LANES);
            add_term(card, &row, "FMA", kinds[i].in_counter, 2 * LANES);
        }
        if (row.total > 0)
            *array_push(&card->flops) = row;
    }
}

void card_hardware(struct card *card)
{
    trace_list traces = {0};
    course_list courses = {0};
    traces_read(&traces, card->scope, "omnistat_hardware_counter", take_readings, &courses);
    traces_keep(&traces, trace_has_levels);
    array_each (trace, &traces) {
        struct counter *counter = &courses.items[trace->channel.number].counter;
        counter_pause(counter, (struct step_sink){ignore_step});
        trace->channel.total = counter->total;
    }
    traces_keep(&traces, trace_has_growth);
    array_sort(&traces, by_counter);
    double spans = 0, keys = 0;
    for (size_t first = 0, end = 0; first < traces.count; first = end) {
        while (end < traces.count && text_equal(trace_label(&traces.items[end], "name"),
                                                trace_label(&traces.items[first], "name")))
            end++;
        spans +=
            add_counter(card, (struct group){traces.items + first, traces.items + end, &courses});
        keys += card->hardware.items[card->hardware.count - 1].series;
    }
    add_flops(card, spans / keys);
    array_free(&courses);
    traces_free(&traces);
}
