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
                     const char *name, const struct trace *trace, double value)
{
    card_indicate(card,
                  (struct indicator){kind, severity, name, trace_node(trace), trace_card(trace),
                                     value, .span = moment(trace->event_time)});
}

void card_check_by(struct card *card, enum check_kind kind, size_t coverage)
{
    card->checks[kind].has_data = card->coverages.items[coverage].has_data;
    card->checks[kind].coverage = coverage + 1;
}

/* Frees the traces. */
static void add_roll(struct worksheet *sheet, enum check_kind kind, trace_list *traces)
{
    if (traces->count)
        card_check_by(sheet->card, kind,
                      roll_call_add(&sheet->call, check_specs[kind].title, NULL, traces));
    traces_free(traces);
}

static void check_errors(struct card *card, const char *metric, trace_list *all)
{
    trace_list traces = {0};
    traces_read(&traces, card->scope, metric, NULL, NULL);
    array_each (trace, &traces) {
        double errors = trunc(trace->channel.total.growth);
        bool is_many = errors > MANY_ERRORS && !text_matches_any(metric, DEFERRED);
        enum severity severity = text_matches_any(metric, UNCORRECTABLE) ? SEVERITY_CRITICAL
                                 : is_many                               ? SEVERITY_WARNING
                                                                         : SEVERITY_INFO;
        if (errors > 0)
            indicate(card, CHECK_RAS, severity, metric, trace, errors);
        *array_push(all) = *trace;
    }
    array_free(&traces);
}

static void check_memory(struct worksheet *sheet)
{
    trace_list traces = {0};
    for (const char *const *metric =
             METRICS(DCGM("CORRECTABLE_REMAPPED_ROWS"), DCGM("ECC_DBE_VOL_TOTAL"),
                     DCGM("ECC_SBE_VOL_TOTAL"), DCGM("UNCORRECTABLE_REMAPPED_ROWS"));
         *metric; metric++)
        check_errors(sheet->card, *metric, &traces);
    array_each (metric, &sheet->card->scope->source->metrics)
        if (text_matches_any(*metric, "rocm_ras_* firn_gpu_*_errors_total"))
            check_errors(sheet->card, *metric, &traces);
    add_roll(sheet, CHECK_RAS, &traces);
}

/* Omnistat's own report judges the die alone. */
void watch_heat(struct trace *trace, enum role role, const struct readings *readings)
{
    if (role == ROLE_TEMPERATURE)
        trace_watch(trace, readings, -INFINITY, nextafter(HOT_CELSIUS, 0));
    else if (!text_starts_with(trace->channel.series->metric, "rocm_"))
        trace_watch(trace, readings, -INFINITY, nextafter(HOT_MEMORY_CELSIUS, 0));
}

void note_heat(struct worksheet *sheet, enum role role, const trace_list *traces)
{
    const char *name = role == ROLE_TEMPERATURE ? NULL : "memory";
    array_each (trace, traces) {
        struct indicator *last = sheet->hot.count ? &sheet->hot.items[sheet->hot.count - 1] : NULL;
        if (trace->event_time == 0)
            continue;
        if (!last || last->name != name || last->instance != trace_node(trace) ||
            last->card != trace_card(trace)) {
            last = array_push(&sheet->hot);
            *last = (struct indicator){CHECK_THERMAL, .name = name, .instance = trace_node(trace),
                                       .card = trace_card(trace), .span = moment(INFINITY)};
        }
        last->value = fmax(last->value, trace->max);
        last->span = moment(fmin(last->span.first, trace->event_time));
        last->severity =
            last->value >= CRITICAL_CELSIUS && !name ? SEVERITY_CRITICAL : SEVERITY_WARNING;
    }
}

/* After these the GPU needs a reset or a repair, as DCGM's own health check has it. */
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
static void take_xids(struct trace *trace, const struct readings *readings, void *context)
{
    struct xid_reader *reader = context;
    struct device device = {trace->channel.node, trace->channel.gpu};
    const struct attendance *gpu = map_find(&reader->sheet->call.attendances, &device);
    bool is_late = gpu && trace->channel.heard.first - gpu->heard.first > gpu->gap / 2;
    double before = trace->count > 0 ? trace->last.value : is_late ? 0 : readings->values[0];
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
                                   trace_node(trace),
                                   trace_card(trace),
                                   code,
                                   .span = moment(readings->times[i])};
    }
    trace_add_levels(trace, readings);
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
    trace_list traces = {0};
    struct xid_reader reader = {sheet, MAP_OF(struct xid)};
    traces_read(&traces, sheet->card->scope, DCGM("XID_ERRORS"), take_xids, &reader);
    traces_keep(&traces, trace_has_levels);
    sheet->card->checks[CHECK_XID].has_data = traces.count > 0;
    if (reader.found.count)
        qsort(reader.found.entries, reader.found.count, reader.found.entry_size, by_time);
    map_each (struct xid, xid, &reader.found)
        card_indicate(sheet->card, xid->indicator);
    map_free(&reader.found);
    traces_free(&traces);
}

/* The event is the first reading other than the normal one. */
static void take_flags(struct trace *trace, const struct readings *readings, void *normal)
{
    trace_watch(trace, readings, *(const double *)normal, *(const double *)normal);
    trace_add_levels(trace, readings);
}

/* Where two exporters tell of one GPU, only the first counts. */
static trace_list read_flags(struct card *card, const char *const *metrics, double normal)
{
    trace_list traces = {0};
    for (; *metrics; metrics++)
        traces_read(&traces, card->scope, *metrics, take_flags, &normal);
    for (size_t i = 1; i < traces.count; i++) {
        const struct channel *one = &traces.items[i].channel,
                             *before = &traces.items[i - 1].channel;
        if (one->gpu == before->gpu && one->series->metric != before->series->metric &&
            traces.items[i - 1].event_time != 0)
            traces.items[i].event_time = 0;
    }
    return traces;
}

/* A busy GPU is meant to meet its power cap. */
static void judge_throttling(struct card *card, const char *reason, const struct trace *trace)
{
    if (trace_mean(trace) >= THROTTLED_SHARE)
        indicate(card, CHECK_THROTTLE,
                 text_equal(reason, "power") ? SEVERITY_INFO : SEVERITY_WARNING, reason, trace,
                 trace_mean(trace));
}

/* DCGM passes on the driver's mask of reasons. */
static const struct throttle_reason {
    const char *name;
    unsigned bits;
} throttle_reasons[] = {{"hardware", 0x88}, {"power", 0x4}, {"thermal", 0x60}};

static void take_masks(struct trace *trace, const struct readings *readings, void *reason)
{
    for (size_t i = 0; i < readings->count; i++) {
        double is_held =
            ((unsigned)readings->values[i] & ((const struct throttle_reason *)reason)->bits) != 0;
        take_flags(trace, &(struct readings){readings->times + i, &is_held, .count = 1},
                   &(double){0});
    }
}

static void check_throttling(struct worksheet *sheet)
{
    trace_list traces = read_flags(sheet->card, METRICS("firn_gpu_throttled_ratio"), 0);
    array_each (trace, &traces)
        judge_throttling(sheet->card, trace_label(trace, "reason"), trace);
    for (size_t i = 0, count = traces.count ? 0 : COUNT_OF(throttle_reasons); i < count; i++) {
        struct throttle_reason reason = throttle_reasons[i];
        traces_free(&traces);
        traces_read(&traces, sheet->card->scope, DCGM("CLOCK_THROTTLE_REASONS"), take_masks,
                    &reason);
        array_each (trace, &traces)
            judge_throttling(sheet->card, reason.name, trace);
    }
    add_roll(sheet, CHECK_THROTTLE, &traces);
}

static void check_lost_gpus(struct worksheet *sheet)
{
    trace_list traces = read_flags(sheet->card, METRICS("firn_gpu_up"), 1);
    array_each (trace, &traces)
        if (trace->event_time != 0)
            indicate(sheet->card, CHECK_GPU_LOST, SEVERITY_CRITICAL, NULL, trace,
                     1 - trace_mean(trace));
    add_roll(sheet, CHECK_GPU_LOST, &traces);
}

/* The flag stays set, and counts even if it was so before the job: the GPU is out of spare rows. */
static void check_row_remapping(struct worksheet *sheet)
{
    trace_list traces =
        read_flags(sheet->card, METRICS(DCGM("ROW_REMAP_FAILURE"), "firn_gpu_row_remap_failed"), 0);
    array_each (trace, &traces)
        if (trace->event_time != 0)
            indicate(sheet->card, CHECK_ROW_REMAP, SEVERITY_CRITICAL, NULL, trace,
                     trace->first.value);
    add_roll(sheet, CHECK_ROW_REMAP, &traces);
}

/* Replays come in bursts, which a long job's mean would hide. So `max` gets the most in a minute.
 */
static void take_replays(struct trace *trace, const struct readings *readings, void *context)
{
    struct sample *minute = &trace->tally;
    (void)context;
    trace_watch(trace, readings, 0, 0);
    for (size_t i = 0; i < readings->count; i++) {
        if (readings->times[i] - minute->time > 60)
            *minute = (struct sample){readings->starts[i]};
        minute->value += fmax(0, readings->values[i]);
        trace->max =
            fmax(trace->max, minute->value * 60 / fmax(60, readings->times[i] - minute->time));
    }
}

static void check_replays(struct worksheet *sheet)
{
    trace_list traces = {0};
    traces_read(&traces, sheet->card->scope, DCGM("PCIE_REPLAY_COUNTER"), take_replays, NULL);
    if (!traces.count)
        traces_read(&traces, sheet->card->scope, "firn_gpu_pcie_replays_total", take_replays, NULL);
    array_each (trace, &traces)
        if (trace->channel.total.growth >= 1)
            indicate(sheet->card, CHECK_PCIE,
                     trace->max > MANY_REPLAYS_A_MINUTE ? SEVERITY_WARNING : SEVERITY_INFO, NULL,
                     trace, trunc(trace->channel.total.growth));
    add_roll(sheet, CHECK_PCIE, &traces);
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
