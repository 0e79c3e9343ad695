#include "view/card/card_json.h"

#include <math.h>

#include "base/units.h"
#include "format/number.h"
#include "format/timestamp.h"
#include "view/card/writing.h"

void json_put_rounded(json_t *object, const char *key, double value, int decimals)
{
    json_put_number(object, key, number_round(value, decimals));
}

json_t *json_texts(const text_list *texts)
{
    json_t *array = json_array();
    array_each (text, texts)
        json_push(array, json_text(*text));
    return array;
}

static json_t *texts_or_null(const text_list *texts)
{
    return texts->count ? json_texts(texts) : json_null();
}

static void put_span(json_t *object, struct span span)
{
    json_put_text(object, "start_time", timestamp_iso(span.first).text);
    json_put_text(object, "end_time", timestamp_iso(span.last).text);
}

static json_t *merits_json(const struct card *card)
{
    json_t *merits = card->merits.count ? json_array() : json_null();
    array_each (merit, &card->merits) {
        json_t *json = json_push_object(merits);
        json_put_text(json, "name", merit->name);
        json_put_text(json, "instance", merit->instance);
        json_put_rounded(json, "min", merit->min, 4);
        json_put_rounded(json, "max", merit->max, 4);
        json_put_rounded(json, "last", merit->last, 4);
        json_put(json, "num_points", json_whole(merit->points));
    }
    return merits;
}

void card_put_overview(json_t *object, const struct card *card)
{
    const struct scope *scope = card->scope;
    json_put_text(object, "jobid", scope->jobid);
    json_put_text(object, "user", scope->user);
    json_put_text(object, "partition", scope->partition);
    put_span(object, (struct span){scope->start, scope->end});
    json_put_rounded(object, "duration_seconds", card_seconds(card), 2);
    json_put_text(object, "duration_human", show_elapsed(card_seconds(card)).text);
    json_put_int(object, "num_nodes", (int64_t)scope->fleet.nodes.count);
    json_put(object, "num_gpus", card->gpus ? json_integer(card->gpus) : json_null());
    json_t *hosts = json_put_array(object, "hosts");
    array_each (node, &scope->fleet.nodes)
        json_push(hosts, json_text((*node)->name));
    json_put(object, "gpu_type", texts_or_null(&card->gpu_types));
    json_put(object, "driver_version", texts_or_null(&card->drivers));
    json_put(object, "vbios_version", texts_or_null(&card->vbios_versions));
    json_put_text(object, "omnistat_version", scope->version);
    json_put_number(object, "sampling_interval", scope->interval != 0 ? scope->interval : NAN);
    json_t *annotations = json_put_array(object, "annotations");
    array_each (annotation, &card->annotations)
        json_push(annotations, json_text(annotation->text));
    json_put(object, "figure_of_merit", merits_json(card));
    json_put(object, "gpu_architecture", texts_or_null(&card->architectures));
    json_put_bool(object, "own_gpus_only", scope->names_gpus);
    json_put_int(object, "shared_gpus", card->shared_gpus);
    json_put_text(object, "phase", scope->phase);
}

void coverage_put(json_t *object, const struct coverage *coverage)
{
    json_put_text(object, "of", coverage->is_of_gpus ? "gpus" : "nodes");
    json_put_int(object, "expected", coverage->devices);
    json_put_int(object, "reporting", coverage->reporting);
    json_put_rounded(object, "time_share", coverage->share, 4);
    json_put_int(object, "dropped_samples", coverage->dropped);
}

static void put_gap(json_t *json, const struct card *card, const struct data_gap *gap)
{
    json_put_text(json, "instance", gap->instance);
    json_put(json, "cards", gap->is_of_gpus ? json_texts(&gap->cards) : json_null());
    json_t *labels = gap->coverages.count ? json_array() : json_null();
    array_each (index, &gap->coverages)
        json_push(labels, json_text(card->coverages.items[*index].label));
    json_put(json, "labels", labels);
    put_span(json, gap->span);
    json_put_rounded(json, "duration_seconds", span_seconds(gap->span), 2);
}

static void put_collection(json_t *json, const struct card *card)
{
    const struct collection *collection = &card->collection;
    json_put_int(json, "reporting_nodes", collection->reporting_nodes);
    json_put_int(json, "expected_nodes", card->scope->expected_nodes);
    json_put_rounded(json, "activation_stagger_seconds", collection->activation_stagger, 2);
    json_put_rounded(json, "deactivation_stagger_seconds", collection->deactivation_stagger, 2);
    json_t *durations = json_put_object(json, "reporting_duration_per_node_seconds");
    json_put_rounded(durations, "mean", collection->mean_seconds, 2);
    json_put_rounded(durations, "min", collection->least_seconds, 2);
    json_put_rounded(durations, "max", collection->most_seconds, 2);
    json_put_int(json, "nodes_with_gaps", collection->nodes_with_gaps);
    json_put_int(json, "total_gaps", collection->gaps);
    json_t *gaps = json_put_array(json, "gaps"), *coverages = json_put_array(json, "coverage");
    array_each (gap, &card->gaps)
        put_gap(json_push_object(gaps), card, gap);
    int64_t dropped = 0;
    array_each (coverage, &card->coverages) {
        json_t *item = json_push_object(coverages);
        json_put_text(item, "label", coverage->label);
        coverage_put(item, coverage);
        dropped += coverage->dropped;
    }
    json_put_int(json, "dropped_samples", dropped);
}

static void put_figures(json_t *json, const struct card *card, const struct indicator *indicator)
{
    switch (indicator->kind) {
    case CHECK_RAS:
    case CHECK_PCIE:
        json_put(json, "delta", json_whole(indicator->value));
        break;
    case CHECK_THERMAL:
        json_put_rounded(json, "max", indicator->value, 2);
        break;
    case CHECK_PUSH_EXCEEDED:
        json_put_number(json, "push_interval", card->scope->push_interval);
        json_put(json, "nodes_exceeded", json_whole(indicator->other));
        json_put_text(json, "worst_instance", indicator->instance);
        json_put_number(json, "worst_max_push", indicator->value);
        break;
    case CHECK_PUSH_TREND:
        json_put_rounded(json, "first_half_mean", indicator->other, 2);
        json_put_rounded(json, "second_half_mean", indicator->value, 2);
        break;
    case CHECK_XID:
        json_put(json, "code", json_whole(indicator->value));
        break;
    case CHECK_THROTTLE:
    case CHECK_GPU_LOST:
        json_put_rounded(json, "time_share", indicator->value, 4);
        break;
    case CHECK_HANG:
    case CHECK_REPORTING:
        json_put(json, "count", json_whole(indicator->value));
        break;
    case CHECK_ROW_REMAP:
    case CHECK_COUNT:
        break;
    }
}

static void put_indicator(json_t *json, const struct card *card, const struct indicator *indicator)
{
    json_put_text(json, "category", check_specs[indicator->kind].name);
    if (indicator->name)
        json_put_text(json, "name", indicator->name);
    if (indicator->card || indicator->kind == CHECK_REPORTING) {
        json_put_text(json, "instance", indicator->instance);
        json_put_text(json, "card", indicator->card);
    }
    put_figures(json, card, indicator);
    json_put_text(json, "severity", severity_names[indicator->severity]);
    json_put_text(json, "time", timestamp_iso(indicator->span.first).text);
    if (span_seconds(indicator->span) > 0)
        json_put_text(json, "end_time", timestamp_iso(indicator->span.last).text);
    json_put_text(json, "text", describe_indicator(card, indicator).text);
}

void card_put_health(json_t *object, const struct card *card)
{
    put_collection(json_put_object(object, "data_collection"), card);
    json_t *health = json_put_object(object, "health"),
           *indicators = json_put_array(health, "indicators");
    array_each (indicator, &card->indicators)
        put_indicator(json_push_object(indicators), card, indicator);
    json_put_text(health, "status", severity_names[card->status]);
    json_t *unchecked = json_put_array(health, "checks_without_data");
    for (enum check_kind kind = 0; kind < CHECK_XID; kind++)
        if (!card->checks[kind].has_data)
            json_push(unchecked, json_text(check_specs[kind].name));
    json_t *checks = json_put_object(health, "checks");
    for (enum check_kind kind = 0; kind < CHECK_COUNT; kind++)
        json_put_text(checks, check_specs[kind].name, severity_names[card->checks[kind].status]);
}

void card_put_report(json_t *object, const struct card *card)
{
    card_put_overview(json_put_object(object, "overview"), card);
    card_put_stats(json_put_object(object, "stats"), card);
    card_put_health(json_put_object(object, "health"), card);
}

static void put_time_share(json_t *object, const char *key, double seconds, double whole)
{
    json_t *json = json_put_object(object, key);
    json_put_rounded(json, "seconds", seconds, 1);
    json_put_rounded(json, "percent", 100 * seconds / whole, 1);
}

static json_t *summarise_iterations(const struct iterations *iterations)
{
    double count = (double)iterations->all.count, sum = 0, squares = 0, integral = 0,
           least = INFINITY, most = 0;
    if (count == 0)
        return json_null();
    array_each (iteration, &iterations->all) {
        double seconds = number_round(iteration->span.last - iteration->span.first, 1);
        sum += seconds;
        squares += seconds * seconds;
        integral += number_round(iteration->integral, 1);
        least = fmin(least, seconds);
        most = fmax(most, seconds);
    }
    json_t *json = json_object();
    json_put_rounded(json, "mean_duration", sum / count, 1);
    json_put_rounded(json, "stddev_duration",
                     sqrt(fmax(0, squares / count - sum * sum / count / count)), 1);
    json_put_rounded(json, "mean_integral", integral / count, 1);
    json_put(json, "duration_range", json_pack("[ff]", least, most));
    return json;
}

void iterations_put(json_t *object, const struct iterations *iterations)
{
    json_put_text(object, "metric", iterations->options.metric);
    json_put_text(object, "step", number_shortest(iterations->step).text);
    json_put(object, "thresholds",
             json_pack("{sfsfsf}", "low", iterations->options.low, "high", iterations->options.high,
                       "min_idle_seconds", iterations->options.idle_seconds));
    json_put_int(object, "num_iterations", (int64_t)iterations->all.count);
    json_t *list = json_put_array(object, "iterations");
    array_each (iteration, &iterations->all) {
        json_t *json = json_push_object(list);
        double seconds = iteration->span.last - iteration->span.first;
        json_put_int(json, "iteration", iteration - iterations->all.items + 1);
        put_span(json, iteration->span);
        json_put_rounded(json, "duration_seconds", seconds, 1);
        json_put_rounded(json, "utilization_integral", iteration->integral, 1);
        json_put_rounded(json, "mean_utilization", number_round(iteration->integral, 1) / seconds,
                         1);
        json_put_int(json, "dips", iteration->dips);
        put_time_share(json, "time_below_20pct", iteration->seconds_below_20, seconds);
        put_time_share(json, "time_below_50pct", iteration->seconds_below_50, seconds);
        put_time_share(json, "time_above_80pct", iteration->seconds_above_80, seconds);
    }
    json_put(object, "summary", summarise_iterations(iterations));
    if (!iterations->has_data)
        json_put_text(object, "error", "The job has no samples of this metric");
}

void survey_put(json_t *object, const struct survey *survey)
{
    json_put_int(object, "num_jobs", (int64_t)survey->jobs.count);
    json_t *jobs = json_put_array(object, "jobs");
    array_each (job, &survey->jobs) {
        json_t *json = json_push_object(jobs);
        json_put_text(json, "jobid", job->key);
        put_span(json, job->span);
        json_put_rounded(json, "approximate_duration_hours",
                         (job->span.last - job->span.first) / 3600, 1);
        json_put_int(json, "num_nodes", (int64_t)job->hosts.count);
        json_put_text(json, "user", job->user);
        json_put_text(json, "partition", job->partition);
    }
    json_put_int(object, "num_hosts", (int64_t)survey->hosts.count);
    json_put(object, "hosts", json_texts(&survey->hosts));
    json_put_int(object, "num_metrics", (int64_t)survey->metrics.count);
    json_put(object, "metrics", json_texts(&survey->metrics));
}
