#include "sim/astra.h"

#include <math.h>
#include <strings.h>
#include <yaml.h>

#include "base/memory.h"
#include "base/text.h"
#include "comm/picoseconds.h"
#include "comm/trace_set.h"
#include "format/saved_text.h"

#define MOST_NETWORK_BYTES (16 * KIB)
#define MOST_JSON_BYTES (256 * MIB)
#define GIB 0x1p30 /* ASTRA-sim's files say GB/s, but it computes in GiB/s */

enum list {
    TOPOLOGY,
    NPUS_COUNT,
    BANDWIDTH,
    LATENCY,
    LIST_COUNT,
};

static const struct {
    const char *name, *wants;
    double least, most;
} lists[LIST_COUNT] = {
    {"topology", "Switch, Ring or FullyConnected", 0, SHAPE_FULL},
    {"npus_count", "a whole number from 2", 2, MOST_RANKS},
    {"bandwidth", "a number of GB/s above 0, such as 50.0", 1e-9, 1e9},
    {"latency", "a number of ns from 0, such as 500.0", 0, 5e8},
};

struct network_file {
    yaml_document_t document;
    double values[LIST_COUNT][MOST_DIMENSIONS];
    size_t counts[LIST_COUNT];
};

static const char *scalar_of(const yaml_node_t *node)
{
    return node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : "";
}

/* An enum shape, or NaN. */
static double read_shape(const char *text)
{
    static const char *const names[] = {
        [SHAPE_SWITCH] = "Switch", [SHAPE_RING] = "Ring", [SHAPE_FULL] = "FullyConnected"};
    for (size_t shape = 0; shape < COUNT_OF(names); shape++)
        if (strcasecmp(text, names[shape]) == 0)
            return (double)shape;
    return NAN;
}

static double read_number(const char *text)
{
    char *end;
    double value = strtod(text, &end);
    return end == text || *end ? NAN : value;
}

static int add_value(struct network_file *file, enum list list, const yaml_node_t *node,
                     struct error *err)
{
    const char *text = scalar_of(node);
    double value = list == TOPOLOGY ? read_shape(text) : read_number(text);
    if (!(value >= lists[list].least && value <= lists[list].most) ||
        (list == NPUS_COUNT && value != floor(value)))
        return error_set(err, "line %zu: %s '%s' is not %s", node->start_mark.line + 1,
                         lists[list].name, text, lists[list].wants);
    if (file->counts[list] == MOST_DIMENSIONS)
        return error_set(err, "line %zu: the limit is %d dimensions", node->start_mark.line + 1,
                         MOST_DIMENSIONS);
    file->values[list][file->counts[list]++] = value;
    return 0;
}

static int read_list(struct network_file *file, enum list list, const yaml_node_t *node,
                     struct error *err)
{
    if (file->counts[list])
        return error_set(err, "line %zu: %s is given twice; remove one", node->start_mark.line + 1,
                         lists[list].name);
    if (node->type != YAML_SEQUENCE_NODE)
        return add_value(file, list, node, err);
    for (const yaml_node_item_t *item = node->data.sequence.items.start;
         item < node->data.sequence.items.top; item++)
        if (add_value(file, list, yaml_document_get_node(&file->document, *item), err) < 0)
            return -1;
    return 0;
}

static int read_lists(struct network_file *file, struct error *err)
{
    const yaml_node_t *root = yaml_document_get_root_node(&file->document);
    if (!root || root->type != YAML_MAPPING_NODE)
        return error_set(err, "it must have lines such as 'topology: [ Ring ]'");
    for (const yaml_node_pair_t *pair = root->data.mapping.pairs.start;
         pair < root->data.mapping.pairs.top; pair++) {
        const char *key = scalar_of(yaml_document_get_node(&file->document, pair->key));
        const yaml_node_t *value = yaml_document_get_node(&file->document, pair->value);
        for (enum list list = 0; list < LIST_COUNT; list++)
            if (strcasecmp(key, lists[list].name) == 0 && read_list(file, list, value, err) < 0)
                return -1;
    }
    if (!file->counts[TOPOLOGY])
        return error_set(err, "it has no line such as 'topology: [ Ring ]'; give a file of "
                              "ASTRA-sim's analytical back end, not of ns-3");
    for (enum list list = 0; list < LIST_COUNT; list++)
        if (!file->counts[list] || file->counts[list] != file->counts[TOPOLOGY])
            return error_set(err,
                             "%s has %zu entries; topology, npus_count, bandwidth and latency each "
                             "need one for every dimension, with a point in any fraction",
                             lists[list].name, file->counts[list]);
    return 0;
}

static int parse_network(struct network_file *file, const struct saved_text *text,
                         struct error *err)
{
    yaml_parser_t parser;
    if ((size_t)(text->end - text->start) > MOST_NETWORK_BYTES)
        return error_set(err, "it is over the limit of 16 KiB for a network file");
    if (!yaml_parser_initialize(&parser))
        return error_errno(err, "cannot start libyaml");
    /* Bytes outside ASCII can only be in a comment, so blank them whatever the encoding. */
    unsigned char plain[MOST_NETWORK_BYTES];
    size_t size = 0;
    for (const char *at = text->start; at < text->end; at++)
        plain[size++] = *at == '\t' || *at & 0x80 ? ' ' : (unsigned char)*at;
    yaml_parser_set_input_string(&parser, plain, size);
    int result = yaml_parser_load(&parser, &file->document)
                     ? read_lists(file, err)
                     : error_set(err, "line %zu: %s; write lines such as 'topology: [ Ring ]'",
                                 parser.problem_mark.line + 1, parser.problem);
    yaml_document_delete(&file->document);
    yaml_parser_delete(&parser);
    return result;
}

int astra_load_network(struct sim_settings *settings, const char *path, struct error *err)
{
    struct saved_text text;
    struct network_file file = {0};
    int result = saved_text_open(&text, path, MOST_NETWORK_BYTES, err);
    if (result == 0 && parse_network(&file, &text, err) < 0)
        result = error_wrap(err, "%s", path);
    for (size_t i = 0; result == 0 && i < file.counts[TOPOLOGY]; i++)
        *array_push(&settings->dimensions) = (struct dimension){
            (enum shape)file.values[TOPOLOGY][i], (int64_t)file.values[NPUS_COUNT][i],
            file.values[BANDWIDTH][i] * GIB, llround(file.values[LATENCY][i] * PS_PER_NS)};
    saved_text_close(&text);
    return result;
}

json_t *astra_load_object(const char *path, struct error *err)
{
    struct saved_text text;
    json_error_t state;
    json_t *json = NULL;
    if (saved_text_open(&text, path, MOST_JSON_BYTES, err) == 0) {
        size_t size = (size_t)(text.end - text.start);
        if (saved_text_check(&text, text.start, text.end, err) < 0)
            error_wrap(err, "%s", path);
        else if (!(json = json_loadb(text.start, size, JSON_REJECT_DUPLICATES, &state)))
            error_set(err, "%s: line %d: %s; it must be JSON, without comments or a last comma",
                      path, state.line, state.text);
        else if (!json_is_object(json))
            error_set(err, "%s: it must be one JSON object, in braces", path);
    }
    saved_text_close(&text);
    if (json_is_object(json))
        return json;
    json_decref(json);
    return NULL;
}

int astra_load_memory(struct sim_settings *settings, const char *path, struct error *err)
{
    (void)settings;
    json_t *json = astra_load_object(path, err);
    const char *type = json_get_text(json, "memory-type");
    int result = json ? 0 : -1;
    if (type && !text_equal(type, "NO_MEMORY_EXPANSION"))
        result = error_set(
            err,
            "%s: firn models no remote memory such as %s; memory-type must be NO_MEMORY_EXPANSION",
            path, type);
    json_decref(json);
    return result;
}
