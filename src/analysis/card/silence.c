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

/* The silence of a node or one of its GPUs from which it does not come back; else none. */
static struct span last_silence(const struct presence *node, const struct presence *device)
{
    struct span last =
        device->silent.count ? device->silent.items[device->silent.count - 1] : NO_SPAN;
    return last.last >= spans_extent(&node->expected).last &&
                   spans_extent(&device->covered).last <= last.first
               ? last
               : NO_SPAN;
}

/* While its neighbours go on, a GPU's silence is its own: it has most likely left the bus. */
static void check_gpu(struct worksheet *sheet, const struct presence *node,
                      const struct presence *gpu)
{
    double gone = gpu->key.gpu->gone_since;
    if (gone != 0 && spans_extent(&gpu->silent).last <= gone)
        raise_alarm(sheet->card, SEVERITY_CRITICAL, SILENCE_STOPPED, gpu->key, moment(gone), 1);
    array_each (span, &gpu->silent) {
        bool is_final = span->first == last_silence(node, gpu).first;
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

/* The final silence that all of a node's GPUs have in common. */
static struct span last_silence_of_gpus(struct worksheet *sheet, const struct presence *node)
{
    struct span common = node->gpus ? spans_extent(&node->expected) : NO_SPAN;
    array_each (gpu, &node->key.node->gpus) {
        struct device device = {node->key.node, *gpu};
        if (gpu_is_of_job(*gpu))
            common = span_overlap(
                common, is_lost_to_driver(sheet->card, device)
                            ? NO_SPAN
                            : last_silence(node, presence_of(&sheet->coverage_table, device)));
    }
    return common;
}

static void check_node(struct worksheet *sheet, const struct presence *node)
{
    struct card *card = sheet->card;
    struct span whole = spans_extent(&node->expected), own = last_silence(node, node),
                gpus = last_silence_of_gpus(sheet, node);
    bool has_stopped = span_exists(own);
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
        const struct presence *node = presence_of(&sheet->coverage_table, (struct device){*entry});
        check_node(sheet, node);
        array_each (gpu, &(*entry)->gpus)
            if (gpu_is_of_job(*gpu))
                check_gpu(sheet, node,
                          presence_of(&sheet->coverage_table, (struct device){*entry, *gpu}));
    }
    if (card_unheard_nodes(card))
        raise_alarm(card, SEVERITY_WARNING, SILENCE_FEWER_NODES, (struct device){0},
                    (struct span){card->scope->start, card->scope->end},
                    (double)card_unheard_nodes(card));
    card->checks[CHECK_REPORTING].has_data = card->gpus > 0;
}
