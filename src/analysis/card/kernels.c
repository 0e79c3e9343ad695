/* The GPU kernels: their time, their dispatches, and how long a dispatch takes on each GPU. */
#include <string.h>

#include "analysis/card/steps.h"
#include "base/text.h"

/* One kernel on one GPU. */
struct usage {
    struct usage_key {
        const char *kernel, *instance, *card; /* pooled, or one constant */
    } key;
    double duration_ns, dispatches;
    bool has_duration;
};

/* Returns the metric's total. */
static double read_usage(struct scope *scope, const char *metric, bool is_duration,
                         struct map *usages)
{
    summary_list summaries = {0};
    double total = 0;
    summaries_read(&summaries, scope, metric, NULL, NULL);
    array_each (summary, &summaries) {
        total += summary->channel.total.growth;
        if (!usages || !summary_has_growth(summary))
            continue;
        struct usage *usage =
            map_add(usages,
                    &(struct usage_key){summary_label(summary, "kernel"), summary_node(summary),
                                        summary_card(summary)},
                    NULL);
        *(is_duration ? &usage->duration_ns : &usage->dispatches) += summary->channel.total.growth;
        usage->has_duration |= is_duration;
    }
    summaries_free(&summaries);
    return total;
}

static int by_falling_duration(const void *a_pointer, const void *b_pointer)
{
    const struct kernel_row *a = a_pointer, *b = b_pointer;
    return a->duration_ns != b->duration_ns ? COMPARE(b->duration_ns, a->duration_ns)
                                            : strcmp(a->name, b->name);
}

static int by_kernel_and_gpu(const void *a_pointer, const void *b_pointer)
{
    const struct usage_key *a = a_pointer, *b = b_pointer;
    int order = strcmp(a->kernel, b->kernel);
    order = order ? order : strcmp(a->instance, b->instance);
    return order ? order : strcmp(a->card, b->card);
}

static void list_kernels(struct card *card, const struct usage *usages, size_t count)
{
    for (size_t first = 0, end = 0; first < count; first = end) {
        struct kernel_row row = {usages[first].key.kernel};
        bool has_duration = false;
        for (; end < count && text_equal(usages[end].key.kernel, row.name); end++) {
            row.duration_ns += usages[end].duration_ns;
            row.dispatches += usages[end].dispatches;
            has_duration |= usages[end].has_duration;
        }
        if (has_duration)
            *array_push(&card->kernels) = row;
    }
    array_sort(&card->kernels, by_falling_duration);
}

static void compare_kernel(struct card *card, size_t rank, const struct usage *usages, size_t count)
{
    const char *name = card->kernels.items[rank].name;
    struct keyed_sums nodes = {0}, gpus = {0};
    for (const struct usage *usage = usages; usage < usages + count; usage++) {
        if (usage->key.kernel == name && usage->has_duration && usage->dispatches > 0) {
            struct keyed_value key = {usage->key.instance, usage->key.card, usage->duration_ns};
            keyed_add(&nodes, key_of_node(key), usage->dispatches);
            keyed_add(&gpus, key, usage->dispatches);
        }
    }
    struct comparison comparison = {
        FAMILY_KERNELS,
        .subject = {"GPU", "Mean dispatch duration", "mean_dispatch_duration_ns", "ns"},
        .reduction = "ratio", .item = name, .order = (int)rank};
    card_compare_devices(card, comparison, keyed_finish(&nodes, true), keyed_finish(&gpus, true));
}

size_t card_top_kernels(const struct card *card)
{
    return card->options.verbose || card->kernels.count < TOP_KERNELS ? card->kernels.count
                                                                      : TOP_KERNELS;
}

void card_kernels(struct card *card)
{
    struct map usages = MAP_OF(struct usage);
    card->kernel_ns = read_usage(card->scope, "omnistat_kernel_total_duration_ns", true, &usages);
    if (usages.count) {
        card->dispatches =
            read_usage(card->scope, "omnistat_kernel_dispatch_count", false, &usages);
        card->dropped_dispatches =
            read_usage(card->scope, "omnistat_kernel_dropped_dispatches", false, NULL);
        qsort(usages.entries, usages.count, usages.entry_size, by_kernel_and_gpu);
    }
    list_kernels(card, usages.entries, usages.count);
    for (size_t rank = 0; rank < card_top_kernels(card); rank++)
        compare_kernel(card, rank, usages.entries, usages.count);
    map_free(&usages);
}
