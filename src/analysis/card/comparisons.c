/* Compares a value between nodes or GPUs, and finds those that stand apart. */
#include <math.h>
#include <string.h>

#include "analysis/card/steps.h"
#include "base/text.h"

#define FENCE_IQRS 1.5
/* Iglewicz and Hoaglin's modified z-score, in deviations as the median absolute one estimates them.
 */
#define FAR_DEVIATIONS 3.5
#define DEVIATION_PER_MAD 1.4826
/* The least distance of an outlier. Without it, tiny differences would stand out among like
 * keys. */
#define FAR_SHARE 0.15
#define FAR_PERCENT_POINTS 5
#define FEWEST_STEPS 8           /* with fewer, devices differ mainly by when they were sampled */
#define LEAST_COMPARED_SHARE 0.9 /* a total must cover this share of the time to be compared */
enum {
    FEWEST_KEYS = 3
};

const int percentile_ranks[PERCENTILE_COUNT] = {5, 25, 50, 75, 95};

void take_percentiles(struct statistics *statistics, struct distribution *distribution)
{
    for (int i = 0; distribution->count && i < PERCENTILE_COUNT; i++)
        statistics->percentiles[i] = distribution_percentile(distribution, percentile_ranks[i]);
    statistics->is_sketch = distribution->is_sketch;
    distribution_free(distribution);
}

struct statistics statistics_of(const keyed_list *keys)
{
    if (!keys->count)
        return (struct statistics){0};
    struct statistics statistics = {.n = (double)keys->count, .min = INFINITY, .max = -INFINITY};
    struct distribution distribution = {0};
    double squares = 0;
    array_each (key, keys) {
        statistics.mean += key->value;
        statistics.min = fmin(statistics.min, key->value);
        statistics.max = fmax(statistics.max, key->value);
        distribution_add(&distribution, &key->value, 1);
    }
    statistics.mean /= statistics.n;
    array_each (key, keys)
        squares += (key->value - statistics.mean) * (key->value - statistics.mean);
    statistics.cv = statistics.mean != 0 ? sqrt(squares / statistics.n) / fabs(statistics.mean) : 0;
    take_percentiles(&statistics, &distribution);
    return statistics;
}

void keyed_add(struct keyed_sums *sums, struct keyed_value key, double weight)
{
    struct keyed_value *last = sums->keys.count ? &sums->keys.items[sums->keys.count - 1] : NULL;
    if (!last || !text_equal(last->instance, key.instance) || !text_equal(last->card, key.card)) {
        last = array_push(&sums->keys);
        *last = (struct keyed_value){key.instance, key.card};
        array_push(&sums->weights);
    }
    last->value += key.value;
    last->correction += key.correction;
    last->peak = fmax(last->peak, key.peak);
    sums->weights.items[sums->keys.count - 1] += weight;
}

struct keyed_value key_of_total(const struct channel_summary *summary, double total, double seconds,
                                double longest)
{
    bool is_idle_part = total == 0 && !summary->channel.gpu;
    return (struct keyed_value){summary_node(summary), summary_card(summary), total,
                                .correction = is_idle_part ? 0
                                              : seconds >= LEAST_COMPARED_SHARE * longest
                                                  ? total * (longest / seconds - 1)
                                                  : NAN};
}

struct keyed_value key_of_node(struct keyed_value key)
{
    key.card = NULL;
    return key;
}

keyed_list keyed_finish(struct keyed_sums *sums, bool divide)
{
    keyed_list keys = sums->keys;
    keys.count = 0;
    for (size_t i = 0; i < sums->weights.count; i++) {
        struct keyed_value key = keys.items[i];
        key.value /= divide ? sums->weights.items[i] : 1;
        key.correction /= divide ? sums->weights.items[i] : 1;
        if ((!divide || sums->weights.items[i] > 0) && isfinite(key.value))
            keys.items[keys.count++] = key;
    }
    array_free(&sums->weights);
    return keys;
}

static int by_card(const void *a_pointer, const void *b_pointer)
{
    const struct keyed_value *a = a_pointer, *b = b_pointer;
    int order = strcmp(a->card, b->card);
    return order ? order : strcmp(a->instance, b->instance);
}

static keyed_list means_by_card(const keyed_list *gpus)
{
    keyed_list sorted = {0};
    struct keyed_sums sums = {0};
    array_each (gpu, gpus)
        *array_push(&sorted) = *gpu;
    array_sort(&sorted, by_card);
    array_each (gpu, &sorted)
        keyed_add(&sums,
                  (struct keyed_value){NULL, gpu->card, gpu->value, .correction = gpu->correction},
                  1);
    array_free(&sorted);
    return keyed_finish(&sums, true);
}

void card_compare(struct card *card, struct comparison comparison, bool may_vary)
{
    if (!comparison.keys.count) {
        array_free(&comparison.keys);
        return;
    }
    if (comparison.axis == BY_GPU && !comparison.is_only_screened) {
        struct comparison slots = comparison;
        slots.axis = BY_GPU_ID;
        slots.keys = means_by_card(&comparison.keys);
        card_compare(card, slots, may_vary);
    }
    comparison.statistics = statistics_of(&comparison.keys);
    comparison.varies = may_vary && !comparison.is_only_screened &&
                        comparison.statistics.cv > card->options.cv_threshold;
    comparison.least = comparison.most = comparison.keys.items;
    array_each (key, &comparison.keys) {
        comparison.least = key->value < comparison.least->value ? key : comparison.least;
        comparison.most = key->value >= comparison.most->value ? key : comparison.most;
    }
    *array_push(&card->comparisons) = comparison;
}

void card_compare_devices(struct card *card, struct comparison comparison, keyed_list nodes,
                          keyed_list gpus)
{
    comparison.axis = BY_NODE;
    comparison.keys = nodes;
    card_compare(card, comparison, true);
    comparison.axis = BY_GPU;
    comparison.keys = gpus;
    card_compare(card, comparison, true);
}

/* How far from the median a key must lie to be an outlier. */
static double far_distance(const keyed_list *keys, double median, const char *unit)
{
    struct distribution deviations = {0};
    array_each (key, keys)
        distribution_add(&deviations, &(double){fabs(key->value - median)}, 1);
    double spread = DEVIATION_PER_MAD * distribution_percentile(&deviations, 50);
    distribution_free(&deviations);
    double least = text_equal(unit, "%") ? FAR_PERCENT_POINTS : 0;
    return fmax(fmax(FAR_DEVIATIONS * spread, least), FAR_SHARE * fabs(median));
}

/* A key that has missed a busy stretch is low for that alone, so keys are judged as corrected. */
static void screen(struct card *card, struct comparison *comparison)
{
    keyed_list fair = {0};
    bool has_gaps = false;
    array_each (key, &comparison->keys) {
        has_gaps |= key->correction != 0;
        if (isfinite(keyed_fair_value(key)))
            array_push(&fair)->value = keyed_fair_value(key);
    }
    struct statistics all = statistics_of(&fair);
    const double *at = all.percentiles;
    double far = fair.count >= FEWEST_KEYS ? far_distance(&fair, at[P50], comparison->subject.unit)
                                           : INFINITY;
    bool has_enough = card_seconds(card) >= FEWEST_STEPS * card->scope->interval;
    double fence = FENCE_IQRS * (at[P75] - at[P25]);
    comparison->varies_without_gaps =
        comparison->varies && (!has_gaps || all.cv > card->options.cv_threshold);
    array_each (key, &comparison->keys) {
        double value = keyed_fair_value(key);
        bool is_robust = fabs(value - at[P50]) > far;
        bool is_beyond_fence = (key == comparison->most && value > at[P75] + fence) ||
                               (key == comparison->least && value < at[P25] - fence);
        if (has_enough && comparison->axis != BY_GPU_ID &&
            (is_robust || (is_beyond_fence && comparison->varies_without_gaps)))
            *array_push(&card->outliers) =
                (struct outlier){comparison, key, at[P50], value > at[P50], is_robust};
    }
    array_free(&fair);
}

static int by_order(const void *a_pointer, const void *b_pointer)
{
    const struct comparison *a = a_pointer, *b = b_pointer;
    if (a->family != b->family)
        return COMPARE(a->family, b->family);
    return a->axis != b->axis ? COMPARE(a->axis, b->axis) : COMPARE(a->order, b->order);
}

void card_find_outliers(struct card *card)
{
    array_sort(&card->comparisons, by_order);
    array_each (comparison, &card->comparisons)
        screen(card, comparison);
}
