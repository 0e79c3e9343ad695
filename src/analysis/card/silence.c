/* Alarms for GPUs and nodes that stop reporting, or never do. */
#include "analysis/card/steps.h"

#define LEAST_STOP_STEPS 5 /* of a whole node: collectors do not all end at once */
#define LEAST_STOP_SECONDS 60
#define LONG_SILENCE_SECONDS 300

static bool is_lost_to_driver(const struct card *card, struct device device)
{
    array_each (indicator, &card->indicators)
        if (indicator->kind == CHECK_GPU_LOST && indicator->instance == device.node->name &&
            indicator->card == device.gpu->name)
            return true;
    return false;
}

static void raise_alarm(struct card *card, enum severity severity, enum silence silence,
                        struct device device, struct span span, double count)
{
    card_indicate(card,
                  (struct indicator){CHECK_REPORTING, severity, silence_names[silence],
                                     device.node ? device.node->name : NULL,
                                     device.gpu ? device.gpu->name : NULL, count, .span = span});
}

/* While its neighbours go on, a GPU's silence is its own: it has most likely left the bus. */
static void check_gpu(struct worksheet *sheet, const struct attendance *node,
                      const struct attendance *gpu)
{
    array_each (span, &gpu->silent) {
        bool is_final = span->last >= spans_extent(&node->expected).last - node->gap;
        struct span inside = {span->first + gpu->gap / 2, span->last - gpu->gap / 2 * !is_final};
        bool is_alone = spans_seconds_in(&node->gpus_covered, inside) > 0;
        if (!is_alone || (!is_final && span_seconds(*span) < LONG_SILENCE_SECONDS) ||
            is_lost_to_driver(sheet->card, gpu->key))
            continue;
        raise_alarm(sheet->card, is_final ? SEVERITY_CRITICAL : SEVERITY_WARNING,
                    !gpu->covered.count ? SILENCE_NEVER
                    : is_final          ? SILENCE_STOPPED
                                        : SILENCE_PAUSED,
                    gpu->key, *span, 1);
    }
}

/* The last silence of all of a node's GPUs, if it lasts to the end. */
static struct span final_silence(struct worksheet *sheet, const struct attendance *node)
{
    struct span common = {-INFINITY, INFINITY};
    array_each (gpu, &node->key.node->gpus) {
        if (!gpu_is_of_job(*gpu))
            continue;
        const span_list *silent =
            &attendance_of(&sheet->call, (struct device){node->key.node, *gpu})->silent;
        if (!silent->count || is_lost_to_driver(sheet->card, (struct device){node->key.node, *gpu}))
            return NO_SPAN;
        common = span_overlap(common, silent->items[silent->count - 1]);
    }
    return common.last >= spans_extent(&node->expected).last - node->gap ? common : NO_SPAN;
}

static void check_node(struct worksheet *sheet, const struct attendance *node)
{
    struct card *card = sheet->card;
    struct span whole = spans_extent(&node->expected),
                own = node->silent.count ? node->silent.items[node->silent.count - 1] : NO_SPAN,
                gpus = node->gpus ? final_silence(sheet, node) : NO_SPAN;
    bool has_stopped = own.last >= whole.last;
    if (!span_exists(whole))
        return;
    if (!span_exists(node->heard)) {
        raise_alarm(card, SEVERITY_WARNING, SILENCE_NEVER, node->key, whole, 1);
        return;
    }
    if (has_stopped && node->covered.count &&
        span_seconds(own) > fmax(LEAST_STOP_SECONDS, LEAST_STOP_STEPS * node->gap / GAP_STEPS))
        raise_alarm(card, SEVERITY_WARNING, SILENCE_STOPPED, node->key, own, 1);
    if (span_exists(gpus) &&
        (!has_stopped || own.first - gpus.first > node->gap || !node->covered.count))
        raise_alarm(card, SEVERITY_WARNING,
                    node->gpus_covered.count ? SILENCE_GPUS_STOPPED : SILENCE_NO_GPUS, node->key,
                    gpus, (double)node->gpus);
    if (node->unseen_gpus)
        raise_alarm(card, SEVERITY_WARNING, node->gpus ? SILENCE_FEWER_GPUS : SILENCE_NO_GPUS,
                    node->key, whole, (double)node->unseen_gpus);
}

void check_silences(struct worksheet *sheet)
{
    struct card *card = sheet->card;
    array_each (entry, &card->scope->fleet.nodes) {
        const struct attendance *node = attendance_of(&sheet->call, (struct device){*entry});
        check_node(sheet, node);
        array_each (gpu, &(*entry)->gpus)
            if (gpu_is_of_job(*gpu))
                check_gpu(sheet, node, attendance_of(&sheet->call, (struct device){*entry, *gpu}));
    }
    if (card_unheard_nodes(card))
        raise_alarm(card, SEVERITY_WARNING, SILENCE_FEWER_NODES, (struct device){0},
                    (struct span){card->scope->start, card->scope->end},
                    (double)card_unheard_nodes(card));
    card->checks[CHECK_REPORTING].has_data = card->gpus > 0;
}
