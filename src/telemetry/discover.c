/* A job's nodes, window and interval, from the raw samples of the series that mark it. */
#include "telemetry/discover.h"

#include <string.h>

#include "base/memory.h"
#include "base/statistics.h"
#include "base/text.h"
#include "format/number.h"
#include "telemetry/catalog.h"
#include "telemetry/marks.h"
#include "telemetry/merging.h"
#include "telemetry/occupancy.h"

#define MARGIN_STEPS 1.5
enum {
    ENOUGH_TIMES = 10000
};

/* When one series had samples. */
struct presence {
    const struct series *key;
    bool is_of_job;
    double last, shortest_step;
    span_list spans;
    size_t scrape; /* its index in `scrapes`, plus 1; 0 if its times are not kept */
};

/* The times at which one device was scraped, under whatever labels. */
struct scrape {
    struct scrape_key {
        const char *metric, *instance, *job, *replica, *card; /* pooled */
    } key;
    ARRAY(double) times;
};

struct discovery {
    struct scope *scope;
    const struct job_hints *hints;
    bool reads_marks; /* false while reading the series that stand in for marks */
    struct span window, seen;
    struct map presences, scrapes;
    size_t kept_times;
    text_list heartbeats;
    bool saw_other_jobs;
};

static double number_in(const struct series *series, const char *label)
{
    const char *text = series_label(series, label);
    double value = 0;
    bool is_number = text && number_parse(text, strlen(text), strchr(text, ',') ? ',' : '.',
                                          &value) == NUMBER_READ;
    return is_number && value > 0 ? value : 0;
}

static void begin_presence(struct discovery *discovery, struct presence *presence)
{
    const struct series *series = presence->key;
    const char *job = series_job(series);
    presence->last = -INFINITY;
    presence->is_of_job = discovery->reads_marks
                              ? text_equal(job, discovery->scope->jobid)
                              : fleet_find_node(&discovery->scope->fleet, series) != NULL;
    discovery->saw_other_jobs |= discovery->reads_marks && job && !presence->is_of_job;
    struct origin origin = origin_of(series);
    struct scrape_key key = {series->metric, origin.instance, origin.job, origin.replica,
                             series_card(series)};
    struct scrape *scrape = !presence->is_of_job ? NULL
                            : discovery->kept_times < ENOUGH_TIMES
                                ? map_add(&discovery->scrapes, &key, NULL)
                                : map_find(&discovery->scrapes, &key);
    presence->scrape = scrape ? map_index(&discovery->scrapes, scrape) + 1 : 0;
}

static void keep_times(struct discovery *discovery, struct scrape *scrape,
                       const struct samples *samples)
{
    for (size_t i = 0; i < samples->count && scrape->times.count < 10 * (size_t)ENOUGH_TIMES; i++)
        *array_push(&scrape->times) = samples->times[i];
    discovery->kept_times += samples->count;
}

static void take_samples(const struct samples *all, void *context)
{
    struct discovery *discovery = context;
    struct span window = discovery->window;
    if (!samples_within(all, -INFINITY, window.first, window.last).count)
        return;
    bool added;
    struct presence *presence = map_add(&discovery->presences, &all->series, &added);
    if (added)
        begin_presence(discovery, presence);
    struct samples fresh = samples_within(all, presence->last, window.first, window.last);
    if (!presence->is_of_job || !fresh.count)
        return;
    if (presence->scrape && (added || discovery->kept_times < ENOUGH_TIMES))
        keep_times(discovery, (struct scrape *)discovery->scrapes.entries + presence->scrape - 1,
                   &fresh);
    /* The interval is not known yet, so a span ends at anything that could turn out to be a gap. */
    for (size_t i = 0; i < fresh.count; i++) {
        double step = fresh.times[i] - presence->last;
        presence->last = fresh.times[i];
        if (presence->spans.count && step <= fmax(1, 1.5 * presence->shortest_step))
            presence->spans.items[presence->spans.count - 1].last = fresh.times[i];
        else
            *array_push(&presence->spans) = (struct span){fresh.times[i], fresh.times[i]};
        if (isfinite(step) && (presence->shortest_step == 0 || step < presence->shortest_step))
            presence->shortest_step = step;
    }
    discovery->seen = span_join(discovery->seen, spans_extent(&presence->spans));
}

static void read_marks(struct discovery *discovery, const char *metric, const char *label)
{
    struct scope *scope = discovery->scope;
    source_fetch(
        scope->source,
        &(struct series_query){
            metric, discovery->window.first, discovery->window.last, label, {&scope->jobid, 1}},
        (struct sample_sink){take_samples, discovery});
}

static void read_own_marks(struct discovery *discovery)
{
    for (const struct own_mark *mark = own_marks; mark->metric && !span_exists(discovery->seen);
         mark++) {
        read_marks(discovery, mark->metric, *labels_of_mark(mark->metric));
        for (size_t i = 0; span_exists(discovery->seen) && mark->heartbeats[i]; i++)
            text_list_add(&discovery->heartbeats, mark->heartbeats[i]);
    }
}

/* The best of the series that carry the job's ID for one device. */
struct carrier {
    struct carrier_key {
        const char *instance, *host, *card; /* pooled */
    } key;
    const struct series *series;
};

static bool is_better_mark(const struct series *a, const struct series *b)
{
    int order = COMPARE(rank_of_mark(a->metric), rank_of_mark(b->metric));
    return (order ? order : strcmp(a->metric, b->metric)) < 0;
}

/* dcgm-exporter puts the job's ID on all of a GPU's series, but no one metric exists for every GPU.
 * So this reads the fewest metrics that cover all GPUs. */
static void read_carriers(struct discovery *discovery, const char *label)
{
    struct scope *scope = discovery->scope;
    struct map carriers = MAP_OF(struct carrier);
    source_list_series(
        scope->source,
        &(struct series_query){
            "*", discovery->window.first, discovery->window.last, label, {&scope->jobid, 1}});
    map_each (struct known_series, known, &scope->source->all_series) {
        const struct series *series = known->series;
        const char *job = series_label(series, label);
        if (!job || !metric_may_mark(series->metric) || rank_of_mark(series->metric) < 0)
            continue;
        discovery->saw_other_jobs |= !text_equal(job, scope->jobid);
        if (!text_equal(job, scope->jobid))
            continue;
        struct carrier *carrier =
            map_add(&carriers,
                    &(struct carrier_key){series_label(series, "instance"),
                                          series_label(series, "hostname"), series_card(series)},
                    NULL);
        if (!carrier->series || is_better_mark(series, carrier->series))
            carrier->series = series;
    }
    map_each (struct carrier, carrier, &carriers) {
        const struct synonym *synonym = metric_synonym(carrier->series->metric);
        text_list_add(&discovery->heartbeats, carrier->series->metric);
        text_list_add(&discovery->heartbeats, synonym ? synonym->name : NULL);
    }
    array_each (metric, &discovery->heartbeats)
        read_marks(discovery, *metric, label);
    map_free(&carriers);
}

static void find_marks(struct discovery *discovery)
{
    discovery->reads_marks = true;
    read_own_marks(discovery);
    for (const char *const *label = job_labels; *label && !span_exists(discovery->seen); label++)
        read_carriers(discovery, *label);
    discovery->reads_marks = false;
    fleet_screen_names(&discovery->scope->fleet);
    map_each (struct presence, presence, &discovery->presences)
        if (presence->is_of_job)
            fleet_add_node(&discovery->scope->fleet, presence->key);
}

static void learn_names(struct scope *scope, const char *metrics)
{
    map_each (struct known_series, known, &scope->source->all_series)
        if (text_matches_any(known->series->metric, metrics))
            fleet_learn_names(&scope->fleet, known->series);
}

/* dcgm-exporter's labels tell which addresses go with a name. A GPU's UUID then leads to those that
 * the exporter had under another name, before or after a restart. */
static void add_named_nodes(struct scope *scope, const text_list *names, struct span window)
{
    struct source *source = scope->source;
    text_list uuids = {0};
    array_each (name, names)
        fleet_add_node(&scope->fleet,
                       source_series(source, "", &(struct label){"instance", *name}, 1));
    struct series_query query = {"DCGM_*", window.first, window.last, "instance", *names, true};
    source_list_series(source, &query);
    for (size_t i = 0; (query.label = node_name_labels[i]); i++)
        source_list_series(source, &query);
    fleet_screen_names(&scope->fleet);
    learn_names(scope, "DCGM_*");
    map_each (struct known_series, known, &source->all_series)
        if (series_uuid(known->series) && fleet_find_node(&scope->fleet, known->series))
            text_list_add(&uuids, series_uuid(known->series));
    if (uuids.count)
        source_list_series(
            source, &(struct series_query){"DCGM_*", window.first, window.last, "UUID", uuids});
    learn_names(scope, "DCGM_*");
    array_free(&uuids);
}

/* In Kubernetes, node_exporter is at the node's address and dcgm-exporter at its pod's. */
static void learn_host_addresses(struct scope *scope, struct span window)
{
    source_list_series(scope->source,
                       &(struct series_query){"node_uname_info", window.first, window.last,
                                              "nodename", scope->fleet.hosts, true});
    learn_names(scope, "node_uname_info");
}

/* Where no series marks the job, these metrics show when its nodes reported. */
static void read_stand_ins(struct discovery *discovery)
{
    static const char *const metrics[] = {"rocm_utilization_percentage",
                                          "DCGM_FI_DEV_GPU_UTIL",
                                          "DCGM_FI_DEV_POWER_USAGE",
                                          "DCGM_FI_DEV_BOARD_POWER_WATTS",
                                          "omnistat_host_cpu_aggregate_core_utilization",
                                          "node_memory_MemAvailable_bytes",
                                          "firn_memory_available_bytes"};
    struct scope *scope = discovery->scope;
    const text_list *all = &scope->source->metrics;
    for (size_t i = 0; i < COUNT_OF(metrics) + all->count && !span_exists(discovery->seen); i++) {
        const char *metric = i < COUNT_OF(metrics) ? metrics[i] : all->items[i - COUNT_OF(metrics)];
        struct series_query query = scope_query(scope, metric, discovery->window);
        if (source_has_bounds(scope->source) || metric_is_known(metric_facts(metric)))
            source_fetch(scope->source, &query, (struct sample_sink){take_samples, discovery});
    }
}

static void take_mark(struct scope *scope, struct node *node, const struct presence *mark)
{
    const struct series *series = mark->key;
    scope->user = scope->user ? scope->user : series_label(series, "user");
    scope->partition = scope->partition ? scope->partition : series_label(series, "partition");
    if (!scope->expected_nodes && number_in(series, "nodes") < INT32_MAX)
        scope->expected_nodes = (int64_t)number_in(series, "nodes");
    struct gpu *gpu = fleet_gpu(&scope->fleet, node, series);
    if (!gpu)
        return;
    scope->names_gpus = node->has_marked_gpus = gpu->is_marked = true;
    gpu->carries_id = rank_of_mark(series->metric) >= 0;
    text_list_add(&gpu->slices, series_slice(series));
    spans_unite(&gpu->held, &mark->spans);
}

static void take_collector_facts(const struct samples *samples, void *context)
{
    struct scope *scope = context;
    if (!fleet_find_node(&scope->fleet, samples->series) ||
        !samples_within(samples, -INFINITY, scope->start, scope->end).count)
        return;
    const char *version = series_label(samples->series, "version");
    double interval = number_in(samples->series, "interval_secs"),
           push = number_in(samples->series, "push_interval_secs");
    if (version && (!scope->version || strcmp(version, scope->version) < 0))
        scope->version = version;
    if (interval != 0 && (scope->interval == 0 || interval < scope->interval))
        scope->interval = interval;
    if (push != 0 && (scope->push_interval == 0 || push < scope->push_interval))
        scope->push_interval = push;
}

static double median_step(const struct map *scrapes)
{
    ARRAY(double) steps = {0};
    map_each (struct scrape, scrape, scrapes) {
        sort_values(scrape->times.items, scrape->times.count);
        for (size_t i = 1; i < scrape->times.count; i++)
            if (scrape->times.items[i] > scrape->times.items[i - 1])
                *array_push(&steps) = scrape->times.items[i] - scrape->times.items[i - 1];
    }
    sort_values(steps.items, steps.count);
    size_t count = steps.count;
    double median = count ? (steps.items[(count - 1) / 2] + steps.items[count / 2]) / 2 : 0;
    array_free(&steps);
    return number_round(median, 6);
}

static int by_name(const void *a, const void *b)
{
    return strcmp((*(struct node *const *)a)->name, (*(struct node *const *)b)->name);
}

/* The earliest first, so that a GPU goes by the index that it had at the start. */
static int by_start(const void *a_pointer, const void *b_pointer)
{
    const struct presence *a = a_pointer, *b = b_pointer;
    int order = COMPARE(spans_extent(&a->spans).first, spans_extent(&b->spans).first);
    return order ? order : strcmp(a->key->key, b->key->key);
}

static void place_presences(struct discovery *discovery, bool is_marked)
{
    struct scope *scope = discovery->scope;
    struct map *presences = &discovery->presences;
    if (presences->count)
        qsort(presences->entries, presences->count, presences->entry_size, by_start);
    map_each (struct presence, presence, presences) {
        struct node *node =
            presence->is_of_job ? fleet_find_node(&scope->fleet, presence->key) : NULL;
        if (!node)
            continue;
        array_each (span, &presence->spans)
            *array_push(&node->reported) = *span;
        scope->is_from_firn |= text_starts_with(presence->key->metric, "firn_");
        if (is_marked)
            take_mark(scope, node, presence);
        else
            fleet_gpu(&scope->fleet, node, presence->key);
    }
}

static void settle(struct discovery *discovery, bool is_marked)
{
    struct scope *scope = discovery->scope;
    bool window_is_given = discovery->hints->window.last != 0 ||
                           (source_has_bounds(scope->source) && !discovery->saw_other_jobs);
    struct span window = window_is_given ? discovery->window : discovery->seen;
    scope->start = window.first;
    scope->end = window.last;
    scope->seconds = span_seconds(window);
    array_sort(&scope->fleet.nodes, by_name);
    place_presences(discovery, is_marked);
    struct series_query collectors = scope_query(scope, "omnistat_info", window);
    source_fetch(scope->source, &collectors, (struct sample_sink){take_collector_facts, scope});
    if (discovery->hints->interval != 0)
        scope->interval = discovery->hints->interval;
    else if (scope->interval == 0)
        scope->interval = median_step(&discovery->scrapes);
    array_each (node, &scope->fleet.nodes) {
        spans_merge(&(*node)->reported, scope_gap(scope, 0));
        if (!is_marked)
            *array_push(&(*node)->held) = window;
    }
    scope->margin = scope->names_gpus && !scope->is_from_firn && discovery->hints->window.last == 0
                        ? MARGIN_STEPS * scope->interval
                        : 0;
    if (is_marked)
        occupancy_settle(scope, &discovery->heartbeats);
    if (!scope->expected_nodes)
        scope->expected_nodes = (int64_t)scope->fleet.nodes.count;
}

static void discovery_free(struct discovery *discovery)
{
    map_each (struct presence, presence, &discovery->presences)
        array_free(&presence->spans);
    map_each (struct scrape, scrape, &discovery->scrapes)
        array_free(&scrape->times);
    map_free(&discovery->presences);
    map_free(&discovery->scrapes);
    array_free(&discovery->heartbeats);
}

bool discover_job(struct scope *scope, const struct job_hints *hints)
{
    struct source *source = scope->source;
    struct span whole =
        source_has_bounds(source) ? (struct span){source->first, source->last} : hints->around;
    struct span window = hints->window.last != 0 ? hints->window : whole;
    struct discovery discovery = {scope,
                                  hints,
                                  .window = window,
                                  .seen = NO_SPAN,
                                  .presences = MAP_OF(struct presence),
                                  .scrapes = MAP_OF(struct scrape)};
    if (source->backend->list_metrics)
        source->backend->list_metrics(source, window.first, window.last, NULL, &source->metrics);
    if (hints->nodes.count)
        add_named_nodes(scope, &hints->nodes, window);
    else
        find_marks(&discovery);
    bool is_marked = span_exists(discovery.seen);
    if (!scope->fleet.nodes.count && source_has_bounds(source) && !discovery.saw_other_jobs)
        fleet_add_all(&scope->fleet);
    if (scope->fleet.nodes.count)
        learn_host_addresses(scope, window);
    if (!is_marked && scope->fleet.nodes.count)
        read_stand_ins(&discovery);
    bool found = span_exists(discovery.seen);
    if (found)
        settle(&discovery, is_marked);
    discovery_free(&discovery);
    return found && !source->failure;
}
