/* The diagnoses that join the nodes' sensors to the code and the ranks. */
#include <inttypes.h>
#include <math.h>

#include "analysis/findings/diagnoses.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"

#define LEAST_IDLE_SHARE 0.15

static double while_idle(const struct results *results, const struct gpu_idleness *idle,
                         const float *by_bin)
{
    double seconds = 0;
    for (size_t bin = 0; by_bin && bin < results->timeline.bins; bin++)
        seconds += by_bin[bin] * idle->share_of_bin[bin];
    return seconds;
}

/* Appends what the CPUs do while the GPUs idle. Returns the hotspot that the text names, or
 * NULL. */
static const struct hotspot *add_what_host_does(struct buffer *text, const struct results *results,
                                                const struct gpu_idleness *idle)
{
    const struct cost *most = NULL;
    array_each (cost, results->costs)
        if (cost->is_above_floor && while_idle(results, idle, cost->by_bin) >
                                        (most ? while_idle(results, idle, most->by_bin) : 0))
            most = cost;
    if (!quantity_known(results->accounting->sampled_seconds)) {
        buffer_add_text(text, "; see what the host does then");
    } else if (!most || while_idle(results, idle, results->costs->sampled_by_bin) <
                            idle->seconds * sampled_ranks(results) / 2) {
        buffer_add_text(
            text, ", while the host mostly waits too; look for slow I/O, sleeps or other jobs");
    } else {
        buffer_printf(text, ", while the host is mostly %s", most->activity ? "" : "computing ");
        cost_add_text(text, most);
        buffer_add_text(text, "; overlap that with the GPU's work, or move it there");
        return most->hotspot;
    }
    return NULL;
}

void diagnose_idle_gpus(const struct results *results, struct diagnosis_output *out)
{
    const struct gpu_idleness *idle = &results->nodes->idle;
    const struct card *card = &results->nodes->card;
    if (!idle->share_of_bin || results->gpu->ranks.count) /* a timeline tells more */
        return;
    double share =
        idle->seconds / (results->profile->region.limits_time ? card_seconds(card)
                                                              : card->axis.last - card->axis.first);
    if (!(share >= LEAST_IDLE_SHARE))
        return;
    struct buffer text = {0};
    buffer_printf(&text, "The job's %s idle for %.0f%% of the time",
                  card->gpus == 1 ? "GPU is" : "GPUs are all", 100 * share);
    const struct hotspot *hotspot = add_what_host_does(&text, results, idle);
    add_advice(out, (struct finding){"idle-gpu", .hotspot = hotspot, .cost_seconds = idle->seconds},
               &text, quantity_measured("gpu_utilization", idle->seconds, UNIT_SECONDS));
}

void diagnose_unused_gpus(const struct results *results, struct diagnosis_output *out)
{
    const struct gauge_row *busy = card_gauge_named(&results->nodes->card, ROW_GPU_UTILIZATION);
    if (!results->nodes->idle.share_of_bin)
        return;
    array_each (comparison, &results->nodes->card.comparisons) {
        if (comparison->axis != BY_GPU ||
            !text_equal(comparison->subject.name, busy->subject.name) ||
            comparison->most->value < IDLE_GPU_PERCENT)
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
        double seconds = results->accounting->wall_seconds.value * (double)unused /
                         (double)comparison->keys.count;
        add_advice(out, (struct finding){"unused-gpu", .cost_seconds = seconds}, &text,
                   quantity_measured("gpu_utilization", seconds, UNIT_SECONDS));
    }
}

/* A rank whose GPUs are not known may use any on its node. */
static bool is_under_rank(const struct results *results, const struct indicator *gpu, int64_t rank)
{
    bool has_others = false;
    if (!text_equal(gpu->instance, results->ranks->items[rank].row->host))
        return false;
    map_each (struct known_series, known, &results->nodes->source.all_series) {
        if (!text_equal(series_label(known->series, "rank"), path_of("%" PRId64, rank).text))
            continue;
        if (text_equal(series_card(known->series), gpu->card))
            return true;
        has_others = true;
    }
    return !has_others;
}

/* Reports the most throttled GPU of the late rank, or else the most throttled one with a warning. A
 * busy GPU at its power cap is normal, and has no warning. */
void diagnose_throttled_gpu(const struct results *results, struct diagnosis_output *out)
{
    const struct balance *balance = results->balance;
    bool has_late = has_late_rank(balance), is_late = false;
    const struct indicator *worst = NULL;
    array_each (gpu, &results->nodes->card.indicators) {
        bool late = gpu->kind == CHECK_THROTTLE && has_late &&
                    is_under_rank(results, gpu, balance->busiest_rank);
        if (gpu->kind != CHECK_THROTTLE || (!late && (is_late || gpu->severity < SEVERITY_WARNING)))
            continue;
        worst = !worst || late != is_late || gpu->value > worst->value ? gpu : worst;
        is_late = late;
    }
    if (!worst || !results->nodes->idle.share_of_bin)
        return;
    struct buffer text = {0};
    buffer_printf(&text, "GPU %s on `%s`", worst->card, worst->instance);
    if (is_late)
        buffer_printf(&text, ", under the late rank %" PRId64 ",", balance->busiest_rank);
    buffer_printf(
        &text, " is throttled (%s) for %.0f%% of the time; %s", worst->name, 100 * worst->value,
        is_late ? "try another GPU before you move work, and tell the site" : "tell the site");
    struct quantity held = quantity_measured(
        "gpu_throttled", worst->value * results->accounting->wall_seconds.value, UNIT_SECONDS);
    add_advice(out,
               (struct finding){"throttled-gpu", .cost_seconds = is_late ? INFINITY : held.value,
                                .gain_seconds = is_late ? balance->gain_seconds : held,
                                .leads = is_late},
               &text, held);
}

void diagnose_energy(const struct results *results, struct diagnosis_output *out)
{
    static const char *const parts[][2] = {
        {ROW_GPU_ENERGY, "GPUs"}, {ROW_CPU_ENERGY, "CPUs"}, {ROW_MEMORY_ENERGY, "memory"}};
    const struct node_report *nodes = results->nodes;
    if (!nodes->is_telling || !quantity_known(nodes->energy))
        return;
    struct buffer text = {0};
    buffer_printf(&text, "The run's nodes took %s%s, or %.0f W on average",
                  nodes->energy.quality == QUALITY_ESTIMATED ? "at least " : "",
                  show_joules(nodes->energy.value).text,
                  nodes->energy.value / card_seconds(&nodes->card));
    for (size_t i = 0, told = 0; i < COUNT_OF(parts); i++) {
        const struct counter_row *row = card_counter_named(&nodes->card, parts[i][0]);
        if (row)
            buffer_printf(&text, "%s %s %s", told++ ? "," : ":", parts[i][1],
                          show_joules(row->total).text);
    }
    const struct counter_row *gpus = card_counter_named(&nodes->card, ROW_GPU_ENERGY);
    double idle_joules = fmin(nodes->idle.joules, gpus ? gpus->total : 0);
    if (idle_joules > 0)
        buffer_printf(&text, "; about %s of it went to idle GPUs", show_joules(idle_joules).text);
    buffer_add_byte(&text, '.');
    add_fact(out, "energy", &text);
}
