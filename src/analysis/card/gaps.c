/* Names each gap once: for a whole node, else for whole GPUs, else for the rows that lack it. */
#include <string.h>

#include "analysis/card/coverage.h"

/* A gap of one device. `rows` has a bit for each row that lacks data; 0 stands for all. */
struct hole {
    struct hole_key {
        struct device device;
        struct span span;
    } key;
    uint64_t rows;
};

struct group {
    struct group_key {
        const struct node *node;
        struct span span;
        uint64_t rows;
        uint64_t is_of_gpus;
    } key;
    size_t gap; /* its index in the card */
};

/* Adds the parts of `span` that the gaps in `named` do not already cover. */
static void add_rest(struct map *holes, struct device device, struct span span, uint64_t rows,
                     const span_list *named, double gap)
{
    span_list rest = {0};
    *array_push(&rest) = span;
    /* Another exporter's last sample before a silence may be up to an interval earlier. */
    spans_subtract(&rest, named, gap);
    array_each (piece, &rest)
        ((struct hole *)map_add(holes, &(struct hole_key){device, *piece}, NULL))->rows |= rows;
    array_free(&rest);
}

static void find_holes(struct coverage_table *table, struct map *holes)
{
    static const span_list nothing;
    map_each (struct presence, one, &table->presences) {
        const struct presence *node = presence_of(table, (struct device){one->key.node});
        array_each (span, &one->silent)
            add_rest(holes, one->key, *span, 0, one == node ? &nothing : &node->silent, one->gap);
    }
    for (size_t index = 0; index < table->rows.count; index++) {
        if (!table->card->coverages.items[index].has_data)
            continue;
        array_each (absence, &table->rows.items[index].absences) {
            const struct presence *device = presence_of(table, absence->device);
            add_rest(holes, absence->device, absence->span, UINT64_C(1) << index, &device->silent,
                     device->gap);
        }
    }
}

/* Returns its index. */
static size_t add_gap(struct card *card, const struct group_key *key)
{
    struct data_gap *gap = array_push(&card->gaps);
    *gap = (struct data_gap){key->node->name, key->span, .is_of_gpus = key->is_of_gpus};
    for (size_t index = 0; index < card->coverages.count; index++)
        if (key->rows >> index & 1)
            *array_push(&gap->coverages) = index;
    return card->gaps.count - 1;
}

static int by_start(const void *a_pointer, const void *b_pointer)
{
    const struct data_gap *a = a_pointer, *b = b_pointer;
    int order = COMPARE(a->span.first, b->span.first);
    order = order ? order : strcmp(a->instance, b->instance);
    order = order ? order : COMPARE(a->span.last, b->span.last);
    order = order ? order : COMPARE(a->is_of_gpus, b->is_of_gpus);
    order = order ? order : COMPARE(a->coverages.count, b->coverages.count);
    return order || !a->cards.count || !b->cards.count ? order
                                                       : strcmp(*a->cards.items, *b->cards.items);
}

void coverage_table_list_gaps(struct coverage_table *table)
{
    struct card *card = table->card;
    struct map holes = MAP_OF(struct hole), groups = MAP_OF(struct group);
    find_holes(table, &holes);
    map_each (struct hole, hole, &holes) {
        const struct gpu *gpu = hole->key.device.gpu;
        bool added;
        struct group *group = map_add(
            &groups, &(struct group_key){hole->key.device.node, hole->key.span, hole->rows, !!gpu},
            &added);
        if (added)
            group->gap = add_gap(card, &group->key);
        text_list_add(&card->gaps.items[group->gap].cards, gpu ? gpu->name : NULL);
    }
    array_each (node, &card->scope->fleet.nodes) {
        const struct presence *one = presence_of(table, (struct device){*node});
        if (one->unseen_gpus && !one->gpus && one->covered.count && one->expected.count)
            add_gap(card, &(struct group_key){*node, spans_extent(&one->expected), 0, true});
    }
    array_sort(&card->gaps, by_start);
    map_free(&holes);
    map_free(&groups);
}
