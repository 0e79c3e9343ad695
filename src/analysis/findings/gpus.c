/* Findings that join the nodes' sensors to the code and the ranks. */
#include <inttypes.h>
#include <math.h>

#include "analysis/steps.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"

#define IDLE_PERCENT 5
#define LEAST_IDLE_SHARE 0.15

/* Idle is when none of the job's GPUs works. */
struct idleness {
    double seconds, joules;
    double *share_of_bin; /* of the ranks' timeline */
};

static struct idleness measure_idleness(const struct analysis *analysis,
                                        const struct gauge_row *busy)
{
    const struct card *card = &analysis->nodes.card;
    const struct gauge_row *power = card_gauge(card, "Power");
    struct timeline timeline = analysis->timeline;
    struct idleness idle = {.share_of_bin = memory_new(timeline.bins, sizeof(double))};
    float *seconds = memory_new(timeline.bins, sizeof *seconds);
    double width = (card->axis.last - card->axis.first) / (double)card->bins;
    size_t end = card->bins;
    while (end && isnan(busy->course.max[end - 1]))
        end--;
    double percent = NAN, watts = 0; /* each holds until the next reading */
    for (size_t bin = 0; bin < end; bin++) {
        percent = isnan(busy->course.max[bin]) ? percent : busy->course.max[bin];
        watts = power && !isnan(power->course.mean[bin]) ? power->course.mean[bin] : watts;
        if (!(percent < IDLE_PERCENT))
            continue;
        timeline_spread(timeline, seconds, (double)bin * width, (double)(bin + 1) * width, width);
        idle.seconds += width;
        idle.joules += watts * (double)card->gpus * width;
    }
    for (size_t bin = 0; bin < timeline.bins; bin++)
        idle.share_of_bin[bin] = seconds[bin] / timeline.bin_seconds;
    free(seconds);
    return idle;
}

static double while_idle(const struct analysis *analysis, const struct idleness *idle,
                         const float *by_bin)
{
    double seconds = 0;
    for (size_t bin = 0; by_bin && bin < analysis->timeline.bins; bin++)
        seconds += by_bin[bin] * idle->share_of_bin[bin];
    return seconds;
}

/* Returns the hotspot that it names, if any. */
static const struct hotspot *add_what_host_does(struct buffer *text,
                                                const struct analysis *analysis,
                                                const struct idleness *idle)
{
    const struct cost *most = NULL;
    array_each (cost, &analysis->costs)
        if (is_above_floor(analysis, cost) &&
            while_idle(analysis, idle, cost->by_bin) >
                (most ? while_idle(analysis, idle, most->by_bin) : 0))
            most = cost;
    if (!quantity_known(analysis->sampled_seconds)) {
        buffer_add_text(text, "; see what the host does then");
    } else if (!most || while_idle(analysis, idle, analysis->sampled_by_bin) <
                            idle->seconds * fmax(1, analysis->sampled.ranks) / 2) {
        buffer_add_text(
            text, ", while the host mostly waits too; look for slow I/O, sleeps or other jobs");
    } else {
        buffer_printf(text, ", while the host is mostly %s", most->activity ? "" : "computing ");
        add_cost(text, most);
        buffer_add_text(text, "; overlap that with the GPU's work, or move it there");
        return most->hotspot;
    }
    return NULL;
}

static void find_idle_time(struct analysis *analysis, const struct idleness *idle)
{
    const struct card *card = &analysis->nodes.card;
    double share = idle->seconds / (card->axis.last - card->axis.first);
    if (!(share >= LEAST_IDLE_SHARE))
        return;
    struct buffer text = {0};
    buffer_printf(&text, "The job's %s idle for %.0f%% of the time",
                  card->gpus == 1 ? "GPU is" : "GPUs are all", 100 * share);
    const struct hotspot *hotspot = add_what_host_does(&text, analysis, idle);
    add_finding(analysis,
                (struct finding){"idle-gpu", .hotspot = hotspot, .cost_seconds = idle->seconds},
                &text, quantity_measured("gpu_utilization", idle->seconds, UNIT_SECONDS));
}

static void find_unused_gpus(struct analysis *analysis, const struct gauge_row *busy)
{
    array_each (comparison, &analysis->nodes.card.comparisons) {
        if (comparison->axis != BY_GPU || comparison->subject.label != busy->subject.label ||
            comparison->most->value < IDLE_PERCENT)
            continue;
        size_t unused = 0;
        array_each (gpu, &comparison->keys)
            unused += gpu->value < 1;
        if (!unused)
            continue;
        struct buffer text = {0};
        buffer_printf(&text,
                      "%zu of the job's %zu GPUs did no work, as GPU %s on `%s`; give each rank a "
                      "GPU of its own, or ask for fewer",
                      unused, comparison->keys.count, comparison->least->card,
                      comparison->least->instance);
        double seconds =
            analysis->wall_seconds.value * (double)unused / (double)comparison->keys.count;
        add_finding(analysis, (struct finding){"unused-gpu", .cost_seconds = seconds}, &text,
                    quantity_measured("gpu_utilization", seconds, UNIT_SECONDS));
    }
}

/* A rank whose GPUs are not known may use any on its node. */
static bool is_under_rank(const struct analysis *analysis, const struct indicator *gpu,
                          int64_t rank)
{
    bool has_others = false;
    if (!text_equal(gpu->instance, analysis->ranks.items[rank].row->host))
        return false;
    map_each (struct known_series, known, &analysis->nodes.source.all_series) {
        if (!text_equal(series_label(known->series, "rank"), path_of("%" PRId64, rank).text))
            continue;
        if (text_equal(series_card(known->series), gpu->card))
            return true;
        has_others = true;
    }
    return !has_others;
}

/* The worst one under the late rank, or else the worst that is a fault. A busy GPU at its power cap
 * is none. */
static void find_throttling(struct analysis *analysis)
{
    const struct balance *balance = &analysis->balance;
    bool has_late = has_late_rank(balance), is_late = false;
    const struct indicator *worst = NULL;
    array_each (gpu, &analysis->nodes.card.indicators) {
        bool late = gpu->kind == CHECK_THROTTLE && has_late &&
                    is_under_rank(analysis, gpu, balance->busiest_rank);
        if (gpu->kind != CHECK_THROTTLE || (!late && (is_late || gpu->severity < SEVERITY_WARNING)))
            continue;
        worst = !worst || late != is_late || gpu->value > worst->value ? gpu : worst;
        is_late = late;
    }
    if (!worst)
        return;
    struct buffer text = {0};
    buffer_printf(&text, "GPU %s on `%s`", worst->card, worst->instance);
    if (is_late)
        buffer_printf(&text, ", under the late rank %" PRId64 ",", balance->busiest_rank);
    buffer_printf(
        &text, " is throttled (%s) for %.0f%% of the time; %s", worst->name, 100 * worst->value,
        is_late ? "try another GPU before you move work, and tell the site" : "tell the site");
    struct quantity held = quantity_measured(
        "gpu_throttled", worst->value * analysis->wall_seconds.value, UNIT_SECONDS);
    add_finding(analysis,
                (struct finding){"throttled-gpu", .cost_seconds = is_late ? INFINITY : held.value,
                                 .gain_seconds = is_late ? balance->gain_seconds : held},
                &text, held);
}

static void tell_energy(struct analysis *analysis, double idle_joules)
{
    static const char *const parts[][2] = {
        {"Accelerator energy", "GPUs"}, {"CPU energy", "CPUs"}, {"Memory energy", "memory"}};
    struct node_report *nodes = &analysis->nodes;
    struct buffer text = {0};
    buffer_printf(&text, "The run's nodes took %s%s, or %.0f W on average",
                  nodes->energy.quality == QUALITY_ESTIMATED ? "at least " : "",
                  show_joules(nodes->energy.value).text,
                  nodes->energy.value / card_seconds(&nodes->card));
    for (size_t i = 0, told = 0; i < COUNT_OF(parts); i++) {
        const struct counter_row *row = card_counter(&nodes->card, parts[i][0]);
        if (row)
            buffer_printf(&text, "%s %s %s", told++ ? "," : ":", parts[i][1],
                          show_joules(row->total).text);
    }
    const struct counter_row *gpus = card_counter(&nodes->card, parts[0][0]);
    idle_joules = fmin(idle_joules, gpus ? gpus->total : 0);
    if (idle_joules > 0)
        buffer_printf(&text, "; about %s of it went to idle GPUs", show_joules(idle_joules).text);
    buffer_add_byte(&text, '.');
    nodes->energy_text = pool_take(&analysis->strings, &text);
}

void find_in_nodes(struct analysis *analysis)
{
    const struct node_report *nodes = &analysis->nodes;
    const struct gauge_row *busy = card_gauge(&nodes->card, "Utilization");
    struct idleness idle = {0};
    if (!nodes->is_telling)
        return;
    /* A GPU that the job has neither used nor been given may be the desktop's. */
    if (busy && nodes->scope.names_gpus) {
        idle = measure_idleness(analysis, busy);
        find_idle_time(analysis, &idle);
        find_unused_gpus(analysis, busy);
        find_throttling(analysis);
    }
    if (quantity_known(nodes->energy))
        tell_energy(analysis, idle.joules);
    free(idle.share_of_bin);
}
