/* The checks of the GPUs that one metric each decides: errors, heat, throttling, failures. */
#include <math.h>

#include "analysis/card/steps.h"
#include "base/memory.h"
#include "base/text.h"

#define UNCORRECTABLE "*_uncorrectable_* *_DBE_* *_UNCORRECTABLE_*"
#define DEFERRED "*_deferred_*"
#define MANY_ERRORS 1000
#define MANY_REPLAYS_A_MINUTE 8 /* where DCGM's own health check warns */
#define THROTTLED_SHARE 0.05
#define HOT_CELSIUS 90
#define HOT_MEMORY_CELSIUS 95
#define CRITICAL_CELSIUS 100
#define DCGM(name) "DCGM_FI_DEV_" name
#define METRICS(...) ((const char *const[]){__VA_ARGS__, NULL})

static void indicate(struct card *card, enum check_kind kind, enum severity severity,
                     const char *name, const struct channel_summary *summary, double value)
{
    card_indicate(card, (struct indicator){kind, severity, name, summary_node(summary),
                                           summary_card(summary), value,
                                           .span = moment(summary->event_time)});
}

void card_check_by(struct card *card, enum check_kind kind, size_t coverage)
{
    card->checks[kind].has_data = card->coverages.items[coverage].has_data;
    card->checks[kind].coverage = coverage + 1;
}

/* Frees the summaries. */
static void add_coverage(struct worksheet *sheet, enum check_kind kind, summary_list *summaries)
{
    if (summaries->count)
        card_check_by(
            sheet->card, kind,
            coverage_table_add(&sheet->coverage_table, check_specs[kind].title, NULL, summaries));
    summaries_free(summaries);
}

static void check_errors(struct card *card, const char *metric, summary_list *all)
{
    summary_list summaries = {0};
    summaries_read(&summaries, card->scope, metric, NULL, NULL);
    array_each (summary, &summaries) {
        double errors = trunc(summary->channel.total.growth);
        bool is_many = errors > MANY_ERRORS && !text_matches_any(metric, DEFERRED);
        enum severity severity = text_matches_any(metric, UNCORRECTABLE) ? SEVERITY_CRITICAL
                                 : is_many                               ? SEVERITY_WARNING
                                                                         : SEVERITY_INFO;
        if (errors > 0)
            indicate(card, CHECK_RAS, severity, metric, summary, errors);
        *array_push(all) = *summary;
    }
    array_free(&summaries);
}

static void check_memory(struct worksheet *sheet)
{
    summary_list summaries = {0};
    for (const char *const *metric =
             METRICS(DCGM("CORRECTABLE_REMAPPED_ROWS"), DCGM("ECC_DBE_VOL_TOTAL"),
                     DCGM("ECC_SBE_VOL_TOTAL"), DCGM("UNCORRECTABLE_REMAPPED_ROWS"));
         *metric; metric++)
        check_errors(sheet->card, *metric, &summaries);
    array_each (metric, &sheet->card->scope->source->metrics)
        if (text_matches_any(*metric, "rocm_ras_* firn_gpu_*_errors_total"))
            check_errors(sheet->card, *metric, &summaries);
    add_coverage(sheet, CHECK_RAS, &summaries);
}

/* Omnistat's own report judges the die alone. */
void watch_heat(struct channel_summary *summary, enum role role, const struct readings *readings)
{
    if (role == ROLE_TEMPERATURE)
        summary_watch(summary, readings, -INFINITY, nextafter(HOT_CELSIUS, 0));
    else if (!text_starts_with(summary->channel.series->metric, "rocm_"))
        summary_watch(summary, readings, -INFINITY, nextafter(HOT_MEMORY_CELSIUS, 0));
}

void note_heat(struct worksheet *sheet, enum role role, const summary_list *summaries)
{
    const char *name = role == ROLE_TEMPERATURE ? NULL : "memory";
    array_each (summary, summaries) {
        struct indicator *last = sheet->hot.count ? &sheet->hot.items[sheet->hot.count - 1] : NULL;
        if (summary->event_time == 0)
            continue;
        if (!last || last->name != name || last->instance != summary_node(summary) ||
            last->card != summary_card(summary)) {
            last = array_push(&sheet->hot);
            *last =
                (struct indicator){CHECK_THERMAL, .name = name, .instance = summary_node(summary),
                                   .card = summary_card(summary), .span = moment(INFINITY)};
        }
        last->value = fmax(last->value, summary->max);
        last->span = moment(fmin(last->span.first, summary->event_time));
        last->severity =
            last->value >= CRITICAL_CELSIUS && !name ? SEVERITY_CRITICAL : SEVERITY_WARNING;
    }
}

/* After these XIDs the GPU needs a reset or a repair, as DCGM's own health check has it. */
static bool is_fatal_xid(double code)
{
    static const double fatal[] = {48, 64, 74, 79, 95, 119, 120, 140};
    for (size_t i = 0; i < COUNT_OF(fatal); i++)
        if (code == fatal[i])
            return true;
    return false;
}

struct xid {
    struct xid_key {
        struct device device;
        double code;
    } key;
    struct indicator indicator;
};

struct xid_reader {
    struct worksheet *sheet;
    struct map found;
};

/* The metric is the code of the last error, however old, and may be absent before the first. So an
 * error of this job shows as a change, or as a series that begins later than the GPU's others. */
static void take_xids(struct channel_summary *summary, const struct readings *readings,
                      void *context)
{
    struct xid_reader *reader = context;
    struct device device = device_of(&summary->channel);
    const struct presence *gpu = map_find(&reader->sheet->coverage_table.presences, &device);
    bool is_late = gpu && summary->channel.heard.first - gpu->heard.first > gpu->gap / 2;
    double before = summary->count > 0 ? summary->last.value : is_late ? 0 : readings->values[0];
    for (size_t i = 0; i < readings->count; i++) {
        double code = readings->values[i];
        if (code == (i ? readings->values[i - 1] : before) || code == 0)
            continue;
        bool added;
        struct xid *xid = map_add(&reader->found, &(struct xid_key){device, code}, &added);
        if (added)
            xid->indicator =
                (struct indicator){CHECK_XID,
                                   is_fatal_xid(code) ? SEVERITY_CRITICAL : SEVERITY_WARNING,
                                   DCGM("XID_ERRORS"),
                                   summary_node(summary),
                                   summary_card(summary),
                                   code,
                                   .span = moment(readings->times[i])};
    }
    summary_add_levels(summary, readings);
}

static int by_time(const void *a_pointer, const void *b_pointer)
{
    const struct indicator *a = &((const struct xid *)a_pointer)->indicator,
                           *b = &((const struct xid *)b_pointer)->indicator;
    int order = COMPARE(a->span.first, b->span.first);
    order = order ? order : strcmp(a->instance, b->instance);
    return order ? order : strcmp(a->card, b->card);
}

static void check_xids(struct worksheet *sheet)
{
    summary_list summaries = {0};
    struct xid_reader reader = {sheet, MAP_OF(struct xid)};
    summaries_read(&summaries, sheet->card->scope, DCGM("XID_ERRORS"), take_xids, &reader);
    summaries_keep(&summaries, summary_has_levels);
    sheet->card->checks[CHECK_XID].has_data = summaries.count > 0;
    if (reader.found.count)
        qsort(reader.found.entries, reader.found.count, reader.found.entry_size, by_time);
    map_each (struct xid, xid, &reader.found)
        card_indicate(sheet->card, xid->indicator);
    map_free(&reader.found);
    summaries_free(&summaries);
}

/* Sets `event_time` at the first reading that differs from `normal`. */
static void take_flags(struct channel_summary *summary, const struct readings *readings,
                       void *normal)
{
    summary_watch(summary, readings, *(const double *)normal, *(const double *)normal);
    summary_add_levels(summary, readings);
}

/* Where two exporters tell of one GPU, only the first counts. */
static summary_list read_flags(struct card *card, const char *const *metrics, double normal)
{
    summary_list summaries = {0};
    for (; *metrics; metrics++)
        summaries_read(&summaries, card->scope, *metrics, take_flags, &normal);
    for (size_t i = 1; i < summaries.count; i++) {
        const struct channel *one = &summaries.items[i].channel,
                             *before = &summaries.items[i - 1].channel;
        if (one->gpu == before->gpu && one->series->metric != before->series->metric &&
            summaries.items[i - 1].event_time != 0)
            summaries.items[i].event_time = 0;
    }
    return summaries;
}

/* A busy GPU is meant to meet its power cap. */
static void judge_throttling(struct card *card, const char *reason,
                             const struct channel_summary *summary)
{
    if (summary_mean(summary) >= THROTTLED_SHARE)
        indicate(card, CHECK_THROTTLE,
                 text_equal(reason, "power") ? SEVERITY_INFO : SEVERITY_WARNING, reason, summary,
                 summary_mean(summary));
}

/* DCGM passes on the driver's mask of reasons. */
static const struct throttle_reason {
    const char *name;
    unsigned bits;
} throttle_reasons[] = {{"hardware", 0x88}, {"power", 0x4}, {"thermal", 0x60}};

static void take_masks(struct channel_summary *summary, const struct readings *readings,
                       void *reason)
{
    for (size_t i = 0; i < readings->count; i++) {
        double is_held =
            ((unsigned)readings->values[i] & ((const struct throttle_reason *)reason)->bits) != 0;
        take_flags(summary, &(struct readings){readings->times + i, &is_held, .count = 1},
                   &(double){0});
    }
}

static void check_throttling(struct worksheet *sheet)
{
    summary_list summaries = read_flags(sheet->card, METRICS("firn_gpu_throttled_ratio"), 0);
    array_each (summary, &summaries)
        judge_throttling(sheet->card, summary_label(summary, "reason"), summary);
    for (size_t i = 0, count = summaries.count ? 0 : COUNT_OF(throttle_reasons); i < count; i++) {
        struct throttle_reason reason = throttle_reasons[i];
        summaries_free(&summaries);
        summaries_read(&summaries, sheet->card->scope, DCGM("CLOCK_THROTTLE_REASONS"), take_masks,
                       &reason);
        array_each (summary, &summaries)
            judge_throttling(sheet->card, reason.name, summary);
    }
    add_coverage(sheet, CHECK_THROTTLE, &summaries);
}

static void check_lost_gpus(struct worksheet *sheet)
{
    summary_list summaries = read_flags(sheet->card, METRICS("firn_gpu_up"), 1);
    array_each (summary, &summaries)
        if (summary->event_time != 0)
            indicate(sheet->card, CHECK_GPU_LOST, SEVERITY_CRITICAL, NULL, summary,
                     1 - summary_mean(summary));
    add_coverage(sheet, CHECK_GPU_LOST, &summaries);
}

/* The flag stays set, and counts even if it was so before the job: the GPU is out of spare rows. */
static void check_row_remapping(struct worksheet *sheet)
{
    summary_list summaries =
        read_flags(sheet->card, METRICS(DCGM("ROW_REMAP_FAILURE"), "firn_gpu_row_remap_failed"), 0);
    array_each (summary, &summaries)
        if (summary->event_time != 0)
            indicate(sheet->card, CHECK_ROW_REMAP, SEVERITY_CRITICAL, NULL, summary,
                     summary->first.value);
    add_coverage(sheet, CHECK_ROW_REMAP, &summaries);
}

/* Replays come in bursts, which a long job's mean would hide. So `max` gets the most in a minute.
 */
static void take_replays(struct channel_summary *summary, const struct readings *readings,
                         void *context)
{
    struct sample *minute = &summary->tally;
    (void)context;
    summary_watch(summary, readings, 0, 0);
    for (size_t i = 0; i < readings->count; i++) {
        if (readings->times[i] - minute->time > 60)
            *minute = (struct sample){readings->starts[i]};
        minute->value += fmax(0, readings->values[i]);
        summary->max =
            fmax(summary->max, minute->value * 60 / fmax(60, readings->times[i] - minute->time));
    }
}

static void check_replays(struct worksheet *sheet)
{
    summary_list summaries = {0};
    summaries_read(&summaries, sheet->card->scope, DCGM("PCIE_REPLAY_COUNTER"), take_replays, NULL);
    if (!summaries.count)
        summaries_read(&summaries, sheet->card->scope, "firn_gpu_pcie_replays_total", take_replays,
                       NULL);
    array_each (summary, &summaries)
        if (summary->channel.total.growth >= 1)
            indicate(sheet->card, CHECK_PCIE,
                     summary->max > MANY_REPLAYS_A_MINUTE ? SEVERITY_WARNING : SEVERITY_INFO, NULL,
                     summary, trunc(summary->channel.total.growth));
    add_coverage(sheet, CHECK_PCIE, &summaries);
}

void card_read_checks(struct worksheet *sheet)
{
    struct card *card = sheet->card;
    check_memory(sheet);
    array_each (hot, &sheet->hot)
        card_indicate(card, *hot);
    if (card->scope->push_interval != 0)
        check_pushes(card);
    check_xids(sheet);
    check_throttling(sheet);
    check_lost_gpus(sheet);
    check_row_remapping(sheet);
    check_replays(sheet);
    check_hangs(sheet);
}
