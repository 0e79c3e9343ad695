/* How well the data were collected, and the status that follows from all the checks. */
#include <math.h>

#include "analysis/card/steps.h"

const char *const severity_names[] = {"ok", "unknown", "incomplete", "info", "warning", "critical"};
const char *const silence_names[] = {"stopped", "paused",     "never",       "gpus_stopped",
                                     "no_gpus", "fewer_gpus", "fewer_nodes", "frozen"};
const struct check_spec check_specs[CHECK_COUNT] = {
    [CHECK_RAS] = {"ras", "Memory errors (ECC)"},
    [CHECK_THERMAL] = {"thermal", "Temperature"},
    [CHECK_PUSH_EXCEEDED] = {"push_exceeded", "Push duration"},
    [CHECK_PUSH_TREND] = {"push_trend", "Push trend"},
    [CHECK_XID] = {"xid", "Driver errors (XID)"},
    [CHECK_THROTTLE] = {"throttle", "Throttling"},
    [CHECK_GPU_LOST] = {"gpu_lost", "Lost GPUs"},
    [CHECK_ROW_REMAP] = {"row_remap", "Row remapping"},
    [CHECK_PCIE] = {"pcie_replays", "PCIe replays"},
    [CHECK_HANG] = {"hang", "Hangs"},
    [CHECK_REPORTING] = {"reporting", "Reporting"},
};

static void measure_collection(struct card *card)
{
    struct collection *collection = &card->collection;
    struct span firsts = NO_SPAN, lasts = firsts;
    *collection = (struct collection){.least_seconds = INFINITY};
    array_each (node, &card->scope->fleet.nodes) {
        const span_list *spans = &(*node)->reported;
        if (!spans->count)
            continue;
        double first = spans->items->first, last = spans->items[spans->count - 1].last;
        firsts = span_join(firsts, moment(first));
        lasts = span_join(lasts, moment(last));
        collection->reporting_nodes++;
        int64_t gaps = 0;
        for (size_t i = 1; i < spans->count; i++) {
            struct span hole = {spans->items[i - 1].last, spans->items[i].first};
            gaps += spans_seconds_in(&(*node)->held, hole) > span_seconds(hole) / 2;
        }
        collection->nodes_with_gaps += gaps > 0;
        collection->gaps += gaps;
        collection->mean_seconds += last - first;
        collection->least_seconds = fmin(collection->least_seconds, last - first);
        collection->most_seconds = fmax(collection->most_seconds, last - first);
    }
    collection->mean_seconds /= (double)collection->reporting_nodes;
    collection->activation_stagger = firsts.last - firsts.first;
    collection->deactivation_stagger = lasts.last - lasts.first;
}

void card_indicate(struct card *card, struct indicator indicator)
{
    struct check *check = &card->checks[indicator.kind];
    *array_push(&card->indicators) = indicator;
    check->status = indicator.severity > check->status ? indicator.severity : check->status;
}

/* A check without data does not keep the status from being "ok". But the status is unknown unless
 * the RAS or the thermal check has data, which every exporter can feed. */
static void settle_status(struct card *card)
{
    bool knows_hardware = card->checks[CHECK_RAS].has_data || card->checks[CHECK_THERMAL].has_data;
    card->status = !knows_hardware                   ? SEVERITY_UNKNOWN
                   : card->scope->source->is_partial ? SEVERITY_INCOMPLETE
                                                     : SEVERITY_OK;
    for (struct check *check = card->checks; check < card->checks + CHECK_COUNT; check++) {
        const struct coverage *coverage = check_coverage(card, check);
        bool has_gaps = check == &card->checks[CHECK_REPORTING] || check == &card->checks[CHECK_XID]
                            ? card_has_silence(card)
                            : coverage && coverage->share < 1;
        if (check->status == SEVERITY_OK)
            check->status = !check->has_data ? SEVERITY_UNKNOWN
                            : has_gaps       ? SEVERITY_INCOMPLETE
                                             : SEVERITY_OK;
        if (check->status > card->status && check->status > SEVERITY_UNKNOWN &&
            (knows_hardware || check->status > SEVERITY_INCOMPLETE))
            card->status = check->status;
    }
}

void card_health(struct worksheet *sheet)
{
    struct card *card = sheet->card;
    measure_collection(card);
    check_silences(sheet);
    coverage_table_list_gaps(&sheet->coverage_table);
    settle_status(card);
}
