#include <math.h>

#include "base/distribution.h"
#include "base/file.h"
#include "view/card/card_json.h"
#include "view/card/writing.h"

static const char *const axis_names[AXIS_COUNT] = {"by_node", "by_gpu_id", "by_gpu"};

static double rate_of(double total, double seconds)
{
    return seconds > 0 ? total / seconds : 0;
}

static void put_names(json_t *json, struct subject subject)
{
    json_put_text(json, "source", subject.source);
    json_put_text(json, "label", subject.label);
    json_put_text(json, "name", subject.name);
}

static void put_percentiles(json_t *object, const struct statistics *statistics)
{
    json_t *json = json_put_object(object, "percentiles");
    for (int i = 0; statistics->n != 0 && i < PERCENTILE_COUNT; i++)
        json_put_rounded(json, path_of("p%d", percentile_ranks[i]).text, statistics->percentiles[i],
                         4);
}

static void put_range(json_t *json, const struct statistics *statistics, double scale)
{
    json_put_rounded(json, "mean", statistics->mean * scale, 4);
    json_put_rounded(json, "min", statistics->min * scale, 4);
    json_put_rounded(json, "max", statistics->max * scale, 4);
}

static void put_gauge(json_t *json, const struct card *card, const struct gauge_row *row)
{
    put_names(json, row->subject);
    put_range(json, &row->statistics, 1);
    json_put_text(json, "unit", row->subject.unit);
    json_put(json, "n", json_whole(row->statistics.n));
    json_put_rounded(json, "cv", row->statistics.cv, 4);
    put_percentiles(json, &row->statistics);
    if (row->statistics.is_sketch)
        json_put_number(json, "percentiles_relative_error", SKETCH_ERROR);
    if (row->cores != 0) {
        json_put_rounded(json, "logical_cores", row->cores, 4);
        put_range(json_put_object(json, "percent"), &row->statistics, 100 / row->cores);
    }
    json_put(json, "metrics", json_texts(&row->metrics));
    coverage_put(json_put_object(json, "coverage"), &card->coverages.items[row->coverage]);
}

static void put_counter(json_t *json, const struct card *card, const struct counter_row *row)
{
    bool is_known = card_total_is_known(card, row);
    put_names(json, row->subject);
    json_put_rounded(json, "total", is_known ? row->total : NAN, 6);
    json_put_text(json, "unit", row->subject.unit);
    json_put_int(json, "resets", row->resets);
    if (!is_known) {
        json_put_rounded(json, "at_least", card_total_at_least(row), 6);
        json_put_text(json, "reason", why_total_is_unknown(card, row).text);
    } else if (row->estimated > 0) {
        json_put_rounded(json, "estimated_part", row->estimated, 6);
    }
    json_put(json, "metrics", json_texts(&row->metrics));
    coverage_put(json_put_object(json, "coverage"), &card->coverages.items[row->coverage]);
}

static void put_key(json_t *json, const struct keyed_value *key)
{
    json_put_rounded(json, "value", key->value, 4);
    if (key->instance)
        json_put_text(json, "instance", key->instance);
    if (key->card)
        json_put_text(json, "card", key->card);
}

static void put_subject(json_t *json, const struct comparison *comparison)
{
    if (comparison->item)
        json_put_text(json, comparison->family == FAMILY_KERNELS ? "kernel" : "counter",
                      comparison->item);
    put_names(json, comparison->subject);
    json_put_text(json, "unit", comparison->subject.unit);
    json_put_text(json, "reduction", comparison->reduction);
}

static void put_comparison(json_t *json, const struct comparison *comparison, bool verbose)
{
    put_subject(json, comparison);
    json_put_int(json, "n", (int64_t)comparison->keys.count);
    json_put_rounded(json, "cv", comparison->statistics.cv, 4);
    put_key(json_put_object(json, "min"), comparison->least);
    put_key(json_put_object(json, "max"), comparison->most);
    if (comparison->keys.count > MOST_LISTED_KEYS)
        put_percentiles(json, &comparison->statistics);
    if (comparison->keys.count > MOST_LISTED_KEYS && !verbose)
        return;
    json_t *all =
        comparison->axis == BY_GPU ? json_put_array(json, "all") : json_put_object(json, "all");
    array_each (key, &comparison->keys) {
        if (comparison->axis == BY_GPU)
            put_key(json_push_object(all), key);
        else
            json_put_rounded(all, key->instance ? key->instance : key->card, key->value, 4);
    }
}

static json_t *put_variance(json_t *object, const struct card *card, enum family family,
                            const char *metric)
{
    json_t *json = json_put_object(object, "variance"), *axes[AXIS_COUNT];
    json_put_number(json, "cv_threshold", card->options.cv_threshold);
    if (metric)
        json_put_text(json, "metric", metric);
    else
        json_put_bool(json, "verbose", card->options.verbose);
    for (enum axis axis = 0; axis < AXIS_COUNT; axis++)
        axes[axis] = json_put_array(json, axis_names[axis]);
    array_each (comparison, &card->comparisons)
        if (comparison->family == family && comparison->varies)
            put_comparison(json_push_object(axes[comparison->axis]), comparison,
                           card->options.verbose);
    return json;
}

static void put_outliers(json_t *list, const struct card *card)
{
    array_each (outlier, &card->outliers) {
        if (!outlier->is_robust)
            continue;
        json_t *json = json_push_object(list);
        json_put_text(json, "axis", axis_names[outlier->comparison->axis]);
        put_subject(json, outlier->comparison);
        put_key(json, outlier->key);
        if (outlier->key->correction != 0)
            json_put_rounded(json, "value_without_gaps", keyed_fair_value(outlier->key), 4);
        json_put_rounded(json, "median", outlier->median, 4);
        json_put_text(json, "direction", outlier->is_high ? "high" : "low");
    }
}

static json_t *flops_json(const struct card *card)
{
    json_t *list = card->flops.count ? json_array() : json_null();
    array_each (row, &card->flops) {
        json_t *json = json_push_object(list);
        json_put_text(json, "precision", row->precision);
        json_put_text(json, "kind", row->kind);
        json_put_rounded(json, "total_flops", row->total, 4);
        json_put_rounded(json, "active_rate_flops_per_s", rate_of(row->total, row->span_seconds),
                         4);
        json_put_rounded(json, "effective_rate_flops_per_s",
                         rate_of(row->total, card_seconds(card)), 4);
        json_put_bool(json, "estimated", row->estimated);
    }
    return list;
}

static json_t *hardware_json(const struct card *card)
{
    if (!card->hardware.count)
        return json_null();
    json_t *hardware = json_object(), *rows = json_put_array(hardware, "rows");
    array_each (row, &card->hardware) {
        json_t *json = json_push_object(rows);
        json_put_text(json, "counter", row->counter);
        json_put_rounded(json, "total", row->total, 6);
        json_put_rounded(json, "active_rate", rate_of(row->total, row->span_seconds), 6);
        json_put_rounded(json, "effective_rate", rate_of(row->total, card_seconds(card)), 6);
        json_put_rounded(json, "observed_span_seconds", row->span_seconds, 4);
        json_put_bool(json, "monotonic", row->monotonic);
        json_put(json, "num_series", json_whole(row->series));
        json_put_bool(json, "estimated", row->time_coverage < 1 || row->gpu_coverage < 1);
        json_put_rounded(json, "time_coverage", row->time_coverage, 4);
        json_put_rounded(json, "gpu_coverage", row->gpu_coverage, 4);
    }
    json_put(hardware, "flops", flops_json(card));
    put_variance(hardware, card, FAMILY_HARDWARE, "counter_total");
    return hardware;
}

static json_t *kernels_json(const struct card *card)
{
    if (!card->kernels.count)
        return json_null();
    json_t *kernels = json_object();
    json_put_int(kernels, "num_kernels", (int64_t)card->kernels.count);
    json_put(kernels, "total_dispatches", json_whole(card->dispatches));
    json_put_rounded(kernels, "total_duration_ns", card->kernel_ns, 4);
    json_put(kernels, "dropped_dispatches", json_whole(card->dropped_dispatches));
    json_t *top = json_put_array(kernels, "top");
    for (size_t i = 0; i < card_top_kernels(card); i++) {
        const struct kernel_row *row = &card->kernels.items[i];
        json_t *json = json_push_object(top);
        json_put_text(json, "kernel", row->name);
        json_put_rounded(json, "total_duration_ns", row->duration_ns, 4);
        json_put(json, "dispatches", json_whole(row->dispatches));
        json_put_rounded(json, "mean_duration_ns", rate_of(row->duration_ns, row->dispatches), 4);
    }
    put_variance(kernels, card, FAMILY_KERNELS, "mean_dispatch_duration_ns");
    return kernels;
}

void card_put_stats(json_t *object, const struct card *card)
{
    json_t *gauges = json_put_array(object, "gauges"),
           *counters = json_put_array(object, "counters");
    array_each (row, &card->gauges)
        put_gauge(json_push_object(gauges), card, row);
    array_each (row, &card->counters)
        put_counter(json_push_object(counters), card, row);
    json_put(object, "hardware_counters", hardware_json(card));
    json_put(object, "kernels", kernels_json(card));
    put_outliers(json_put_array(put_variance(object, card, FAMILY_ROWS, NULL), "outliers"), card);
    struct path why = why_energy_is_missing(card);
    json_put_text(object, "energy_missing", *why.text ? why.text : NULL);
}
