/* The document's section on how nodes and GPUs differ. */
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "view/card/writing.h"

#define NOTED_CORRECTION 0.02
enum {
    MOST_FINDINGS_IN_LINE = 12
};

static const struct {
    const char *title, *plural;
} axes[AXIS_COUNT] = {
    [BY_NODE] = {"Node", "nodes"},
    [BY_GPU_ID] = {"GPU ID", "card slots"},
    [BY_GPU] = {"GPU", "GPUs"},
};

typedef ARRAY(const struct comparison *) comparison_list;

/* A device that missed a busy stretch must not be read as a slow one. */
static bool is_skewed_by_gaps(const struct keyed_value *key)
{
    return !(fabs(key->correction) <= NOTED_CORRECTION * fabs(key->value));
}

static struct path show_key(const struct keyed_value *key, struct scale scale)
{
    return path_of("%s%s", show_scaled(key->value, scale).text, is_skewed_by_gaps(key) ? " †" : "");
}

static void write_summary(struct document *document, const struct card *card,
                          const comparison_list *list, const char *first_title)
{
    struct doc_table *table =
        add_table(document, path_of("%s|Min|Typical|Max", first_title).text, 1);
    array_each (entry, list) {
        const struct comparison *comparison = *entry;
        const struct keyed_value *least = comparison->least, *most = comparison->most;
        struct scale scale = scale_of_comparison(card, comparison);
        add_row(table, title_with_unit(name_of_comparison(comparison).text, scale).text,
                path_of("%s (%s)", show_key(least, scale).text,
                        name_of_key(least->instance, least->card).text)
                    .text,
                show_scaled(comparison->statistics.percentiles[P50], scale).text,
                path_of("%s (%s)", show_key(most, scale).text,
                        name_of_key(most->instance, most->card).text)
                    .text);
    }
}

struct keyed_row {
    struct row_key {
        const char *instance, *card; /* pooled */
    } key;
    struct doc_row *row;
};

/* A row for each key and a column for each comparison, with a dash where it lacks that key. */
static void write_every_key(struct document *document, const struct card *card,
                            const comparison_list *list, enum axis axis)
{
    struct doc_table *table = add_table(document, axes[axis].title, 1);
    struct map rows = MAP_OF(struct keyed_row);
    array_each (entry, list) {
        struct scale scale = scale_of_comparison(card, *entry);
        struct path title = title_with_unit(name_of_comparison(*entry).text, scale);
        add_column(table, (struct doc_column){title.text, DOC_NUMBERS});
        array_each (key, &(*entry)->keys) {
            struct keyed_row *keyed =
                map_add(&rows, &(struct row_key){key->instance, key->card}, NULL);
            if (!keyed->row)
                keyed->row = add_row(table, name_of_key(key->instance, key->card).text);
            while (keyed->row->cells.count <= list->count)
                add_cell(keyed->row, "–");
            set_cell(keyed->row, table->columns.count - 1, show_key(key, scale).text);
        }
    }
    map_free(&rows);
}

static bool are_few(const comparison_list *list)
{
    array_each (entry, list)
        if ((*entry)->keys.count > MOST_LISTED_KEYS)
            return false;
    return true;
}

/* Returns whether any comparison of the group varies. A NULL source stands for all. A few keys are
 * listed and more are summed up; `in_full` lists just those that would be summed up. */
static bool write_group(struct document *document, const struct card *card, enum axis axis,
                        enum family family, const char *source, bool in_full)
{
    comparison_list list = {0};
    array_each (comparison, &card->comparisons)
        if (comparison->varies_without_gaps && comparison->axis == axis &&
            comparison->family == family &&
            (!source || text_equal(comparison->subject.source, source)))
            *array_push(&list) = comparison;
    bool any = list.count > 0, lists_keys = family == FAMILY_ROWS && are_few(&list);
    if (any && in_full != lists_keys)
        write_every_key(document, card, &list, axis);
    else if (any && !in_full)
        write_summary(document, card, &list,
                      family == FAMILY_ROWS      ? "Metric"
                      : family == FAMILY_KERNELS ? "Kernel, mean dispatch"
                                                 : "Hardware counter");
    array_free(&list);
    return any;
}

static bool write_axis(struct document *document, const struct card *card, enum axis axis,
                       bool in_full)
{
    static const char *const sources[] = {"GPU", "Host", "IO", "Network", "Vendor"};
    bool any = false;
    for (size_t i = 0; i < (axis == BY_GPU_ID ? 1 : COUNT_OF(sources)); i++)
        any |= write_group(document, card, axis, FAMILY_ROWS, axis == BY_GPU_ID ? NULL : sources[i],
                           in_full);
    any |= write_group(document, card, axis, FAMILY_KERNELS, NULL, in_full);
    return write_group(document, card, axis, FAMILY_HARDWARE, NULL, in_full) || any;
}

struct notable {
    const char *key; /* the node's pooled name */
    struct buffer text;
    int findings;
};

static int by_falling_findings(const void *a_pointer, const void *b_pointer)
{
    const struct notable *a = a_pointer, *b = b_pointer;
    return a->findings != b->findings ? COMPARE(b->findings, a->findings) : strcmp(a->key, b->key);
}

static void add_outlier(struct notable *node, const struct outlier *outlier)
{
    const struct comparison *comparison = outlier->comparison;
    struct scale scale = scale_for(comparison->subject.unit, comparison->statistics.max);
    if (node->findings++ >= MOST_FINDINGS_IN_LINE)
        return;
    buffer_printf(&node->text, "%s%s%s%s%s %s (%s, typical %s)", node->text.size ? "; " : "",
                  name_of_key(NULL, outlier->key->card).text, outlier->key->card ? " " : "",
                  comparison->family == FAMILY_KERNELS ? "dispatch time of " : "",
                  outlier->key->card && !comparison->item ? comparison->subject.label
                                                          : name_of_comparison(comparison).text,
                  outlier->is_high ? "high" : "low",
                  show_with_unit(keyed_fair_value(outlier->key), scale).text,
                  show_with_unit(outlier->median, scale).text);
}

json_t *notable_lines(const struct card *card, bool names_indicators)
{
    struct map nodes = MAP_OF(struct notable);
    for (int axis = BY_GPU; axis >= BY_NODE; axis--)
        array_each (outlier, &card->outliers)
            if ((int)outlier->comparison->axis == axis)
                add_outlier(map_add(&nodes, &outlier->key->instance, NULL), outlier);
    map_each (struct notable, node, &nodes)
        if (node->findings > MOST_FINDINGS_IN_LINE)
            buffer_printf(&node->text, "; and %d more", node->findings - MOST_FINDINGS_IN_LINE);
    array_each (indicator, &card->indicators) {
        struct notable *node = map_find(&nodes, &indicator->instance);
        if (node && node->findings++ && names_indicators)
            buffer_printf(&node->text, "; %s: %s", severity_names[indicator->severity],
                          describe_indicator(card, indicator).text);
    }
    if (nodes.count)
        qsort(nodes.entries, nodes.count, sizeof(struct notable), by_falling_findings);
    json_t *lines = json_array();
    map_each (struct notable, node, &nodes) {
        json_push(lines, json_text(path_of("%s: %s.", node->key, node->text.data).text));
        buffer_free(&node->text);
    }
    map_free(&nodes);
    return lines;
}

static bool has_outliers(const struct card *card, enum axis axis)
{
    array_each (outlier, &card->outliers)
        if (outlier->comparison->axis == axis)
            return true;
    return false;
}

static bool lists_skewed_keys(const struct card *card)
{
    array_each (comparison, &card->comparisons)
        array_each (key, &comparison->keys)
            if (comparison->varies_without_gaps && is_skewed_by_gaps(key))
                return true;
    return false;
}

void write_variance(struct document *document, const struct card *card)
{
    add_section(document, "Variance");
    for (enum axis axis = 0; axis < AXIS_COUNT; axis++) {
        if (axis == BY_NODE ? card->scope->fleet.nodes.count < 2 : !card->gpus)
            continue;
        add_heading(document, axes[axis].title);
        if (!write_axis(document, card, axis, false))
            add_sentence(document, "The %s were uniform%s.", axes[axis].plural,
                         has_outliers(card, axis) ? ", but for those named below" : "");
    }
    if (lists_skewed_keys(card))
        add_sentence(document,
                     "A figure with † covers less time or fewer GPUs, and may differ from "
                     "the others for that alone.");
    if (card->options.verbose) {
        add_heading(document, card->gpus ? "Every node and GPU" : "Every node");
        write_axis(document, card, BY_NODE, true);
        write_axis(document, card, BY_GPU, true);
    }
    if (card->outliers.count) {
        add_heading(document, card->gpus ? "Notable nodes and GPUs" : "Notable nodes");
        size_t i;
        json_t *lines = notable_lines(card, true), *line;
        json_array_foreach (lines, i, line)
            add_item(document, "%s", json_string_value(line));
        json_decref(lines);
    }
}
