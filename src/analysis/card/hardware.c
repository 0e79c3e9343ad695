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

/* What a channel's readings have shown so far. */
struct history {
    double changes, falls; /* falls to 0 are left out */
    struct counter counter;
};

typedef ARRAY(struct history) history_list;

/* The summaries of one counter, in order of GPU. */
struct group {
    const struct channel_summary *first, *end;
    const history_list *histories;
};

static void ignore_step(struct span step, double growth, void *context)
{
    (void)step, (void)growth, (void)context;
}

static void take_readings(struct channel_summary *summary, const struct readings *readings,
                          void *context)
{
    history_list *histories = context;
    while (histories->count <= summary->channel.number)
        array_push(histories)->counter.nature.most_per_second = INFINITY;
    struct history *history = &histories->items[summary->channel.number];
    struct sample before = summary->count > 0
                               ? summary->last
                               : (struct sample){readings->times[0], readings->values[0]};
    for (size_t i = 0; i < readings->count; i++) {
        struct sample sample = {readings->times[i], readings->values[i]};
        history->changes += sample.value != before.value;
        history->falls += sample.value < before.value && sample.value != 0;
        if (channel_was_away(&summary->channel, (struct span){before.time, sample.time}))
            counter_pause(&history->counter, (struct step_sink){ignore_step});
        counter_add(&history->counter, sample.time, sample.value, (struct step_sink){ignore_step});
        before = sample;
    }
    summary_add_levels(summary, readings);
}

static int by_counter(const void *a_pointer, const void *b_pointer)
{
    const struct channel_summary *a = a_pointer, *b = b_pointer;
    int order = strcmp(summary_label(a, "name"), summary_label(b, "name"));
    order = order ? order : strcmp(summary_node(a), summary_node(b));
    return order ? order : strcmp(summary_card(a), summary_card(b));
}

/* The share of the samples that are fresh readings, if the counter takes turns with others; else 0.
 */
static double multiplexed_share(struct group group)
{
    double changes = 0, falls = 0, samples = 0, series = 0;
    for (const struct channel_summary *summary = group.first; summary < group.end; summary++) {
        const struct history *history = &group.histories->items[summary->channel.number];
        changes += history->changes;
        falls += history->falls;
        samples += history->changes != 0 ? summary->count : 0;
        series += history->changes > 0;
    }
    return falls >= 2 * series && falls > FALLING_SHARE * changes ? (changes + series) / samples
                                                                  : 0;
}

static double seconds_of_summary(const struct channel_summary *summary, bool multiplexed)
{
    return multiplexed ? summary->last.time - summary->first.time
                       : span_seconds(summary->channel.total.span);
}

/* Returns the sum of its GPUs' spans. */
static double add_counter(struct card *card, struct group group)
{
    double fresh = multiplexed_share(group), spans = 0, longest = 0;
    bool multiplexed = fresh != 0;
    struct hardware_row row = {summary_label(group.first, "name"),
                               .time_coverage = multiplexed ? fresh : 1, .monotonic = !multiplexed};
    struct keyed_sums nodes = {0}, gpus = {0};
    for (const struct channel_summary *summary = group.first; summary < group.end; summary++)
        longest = fmax(longest, seconds_of_summary(summary, multiplexed));
    for (const struct channel_summary *summary = group.first; summary < group.end; summary++) {
        /* Each repeat of a reading stands in for an interval in which the counter was not read. */
        double total = multiplexed ? summary_mean(summary) * summary->count
                                   : summary->channel.total.growth,
               seconds = seconds_of_summary(summary, multiplexed);
        struct keyed_value key =
            key_of_total(summary, total,
                         multiplexed ? spans_seconds(&summary->channel.covered) : seconds, longest);
        keyed_add(&nodes, key_of_node(key), 0);
        keyed_add(&gpus, key, 0);
        spans += fmin(seconds, card_seconds(card));
        row.total += total;
        row.monotonic &= !summary->channel.total.resets;
    }
    row.series = (double)gpus.keys.count;
    row.span_seconds = spans / row.series;
    row.gpu_coverage = row.series / fmax(row.series, (double)card->gpus);
    row.total /= row.gpu_coverage;
    struct comparison comparison = {
        FAMILY_HARDWARE, .subject = {"GPU", row.counter, row.counter, "count"},
        .reduction = "total", .item = row.counter, .order = (int)card->hardware.count};
    card_compare_devices(card, comparison, keyed_finish(&nodes, false), keyed_finish(&gpus, false));
    *array_push(&card->hardware) = row;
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
    summary_list summaries = {0};
    history_list histories = {0};
    summaries_read(&summaries, card->scope, "omnistat_hardware_counter", take_readings, &histories);
    summaries_keep(&summaries, summary_has_levels);
    array_each (summary, &summaries) {
        struct counter *counter = &histories.items[summary->channel.number].counter;
        counter_pause(counter, (struct step_sink){ignore_step});
        summary->channel.total = counter->total;
    }
    summaries_keep(&summaries, summary_has_growth);
    array_sort(&summaries, by_counter);
    double spans = 0, keys = 0;
    for (size_t first = 0, end = 0; first < summaries.count; first = end) {
        while (end < summaries.count && text_equal(summary_label(&summaries.items[end], "name"),
                                                   summary_label(&summaries.items[first], "name")))
            end++;
        spans += add_counter(
            card, (struct group){summaries.items + first, summaries.items + end, &histories});
        keys += card->hardware.items[card->hardware.count - 1].series;
    }
    add_flops(card, spans / keys);
    array_free(&histories);
    summaries_free(&summaries);
}
