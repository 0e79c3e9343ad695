/* The card's pictures, and its first facts, for the page. */
#include <math.h>

#include "base/text.h"
#include "view/card/writing.h"
#include "view/document/render.h"

static void add_tile(json_t *tiles, const char *title, const char *value)
{
    json_t *tile = json_push_object(tiles);
    json_put_text(tile, "title", title);
    json_put_text(tile, "value", value);
}

static void put_tiles(json_t *tiles, const struct card *card)
{
    size_t nodes = card->scope->fleet.nodes.count;
    if (card->gpus || card->status != SEVERITY_UNKNOWN)
        add_tile(tiles, "Health", describe_status(card).text);
    add_tile(tiles, "Duration", show_seconds(card_seconds(card)).text);
    if (card->gpus)
        add_tile(tiles, "Nodes, GPUs", path_of("%zu, %d", nodes, (int)card->gpus).text);
    else
        add_tile(tiles, "Nodes", path_of("%zu", nodes).text);
    array_each (row, &card->gauges)
        if (text_matches_any(row->subject.label, "Utilization Power CPU?utilization"))
            add_tile(tiles, path_of("Mean %s", name_of_subject(row->subject).text).text,
                     show_with_unit(row->statistics.mean,
                                    scale_for(row->subject.unit, row->statistics.max))
                         .text);
    array_each (row, &card->counters) {
        if (text_equal(row->subject.unit, "J")) {
            add_tile(tiles, row->subject.label, show_total(card, row).text);
            return;
        }
    }
    if (card->gpus)
        add_tile(tiles, "Energy", "not reported");
}

static void put_alarms(json_t *list, const struct card *card)
{
    for (enum severity severity = SEVERITY_CRITICAL; severity >= SEVERITY_WARNING; severity--) {
        array_each (indicator, &card->indicators) {
            if (indicator->severity != severity)
                continue;
            json_t *json = json_push_object(list);
            json_put_text(json, "severity", severity_names[severity]);
            json_put_text(json, "text", describe_indicator(card, indicator).text);
            json_put_number(json, "at", indicator->span.first - card->axis.first);
        }
    }
}

static void put_values(json_t *object, const char *key, const double *values, size_t count,
                       struct scale scale)
{
    json_t *array = json_put_array(object, key);
    for (size_t i = 0; i < count; i++)
        json_push(array, json_for_picture(values[i] / scale.divisor));
}

struct named_device {
    struct device_key {
        const char *instance, *card; /* pooled */
    } key;
};

/* Writes the devices as indices into one list of names, as repeated names would be most of the
 * page. */
static void put_devices(json_t *object, const char *key, const struct keyed_value *devices,
                        size_t count, struct map *named)
{
    json_t *array = json_put_array(object, key);
    for (const struct keyed_value *one = devices; one < devices + count; one++)
        json_push(array, json_integer((json_int_t)map_index(
                             named, map_add(named, &(struct device_key){one->instance, one->card},
                                            NULL))));
}

static void put_plots(json_t *plots, json_t *names, const struct card *card)
{
    struct map named = MAP_OF(struct named_device);
    array_each (row, &card->gauges) {
        json_t *json = json_push_object(plots);
        struct scale scale = scale_for(row->subject.unit, row->statistics.max);
        json_put_text(json, "title", name_of_subject(row->subject).text);
        json_put_text(json, "unit", scale.unit);
        put_values(json, "min", row->plot.min, card->bins, scale);
        put_values(json, "mean", row->plot.mean, card->bins, scale);
        put_values(json, "max", row->plot.max, card->bins, scale);
        put_devices(json, "lowest", row->plot.lowest, card->bins, &named);
        put_devices(json, "highest", row->plot.highest, card->bins, &named);
    }
    map_each (struct named_device, device, &named)
        json_push(names, json_text(name_of_key(device->key.instance, device->key.card).text));
    map_free(&named);
}

static void put_map(json_t *json, const struct card *card, const struct comparison *comparison)
{
    struct scale scale = scale_for(comparison->subject.unit, comparison->statistics.max);
    json_put_text(json, "title", comparison->subject.label);
    json_put_text(json, "unit", scale.unit);
    json_put_bool(json, "has_outlier", false);
    array_each (outlier, &card->outliers)
        if (outlier->comparison == comparison && outlier->is_robust)
            json_put_bool(json, "has_outlier", true);
    bool is_mean = text_equal(comparison->reduction, "temporal_mean");
    json_put_text(json, "statistic", is_mean ? "mean" : "total");
    json_t *nodes = json_put_array(json, "nodes"), *node = NULL;
    array_each (key, &comparison->keys) {
        if (key == comparison->keys.items || key->instance != key[-1].instance) {
            node = json_push_object(nodes);
            json_put_text(node, "name", key->instance);
            json_put_object(node, "cards");
            if (is_mean)
                json_put_object(node, "peaks");
        }
        /* A total with too much missing stays blank. */
        json_put(json_object_get(node, "cards"), key->card,
                 json_for_picture(keyed_fair_value(key) / scale.divisor));
        if (is_mean)
            json_put(json_object_get(node, "peaks"), key->card,
                     json_for_picture(key->peak / scale.divisor));
    }
}

json_t *card_page_json(const struct card *card)
{
    json_t *json = json_object();
    json_put_text(json, "jobid", card->scope->jobid);
    json_put_number(json, "seconds", card->axis.last - card->axis.first);
    put_tiles(json_put_array(json, "tiles"), card);
    put_alarms(json_put_array(json, "alarms"), card);
    json_put(json, "notable", notable_lines(card, false)); /* they follow the alarms */
    json_put_bool(json, "has_gaps", card->gaps.count > 0);
    json_t *plots = json_put_array(json, "plots");
    put_plots(plots, json_put_array(json, "devices"), card);
    json_t *maps = json_put_array(json, "maps"), *annotations = json_put_array(json, "annotations");
    array_each (comparison, &card->comparisons)
        if (comparison->axis == BY_GPU && comparison->family == FAMILY_ROWS)
            put_map(json_push_object(maps), card, comparison);
    array_each (annotation, &card->phases) {
        json_t *item = json_push_object(annotations);
        json_put_text(item, "text", annotation->text);
        json_put_number(item, "from", annotation->span.first - card->axis.first);
        json_put_number(item, "until", annotation->span.last - card->axis.first);
    }
    json_put(json, "sections", document_to_json(card_document(card)));
    return json;
}
