/* The three JSON forms of a trace, a node at a time, into the binary form. */
#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "comm/chakra.h"
#include "comm/collective.h"
#include "format/base64.h"
#include "format/json.h"
#include "format/saved_text.h"

#define HOST_TRACE                                                                               \
    "it is a PyTorch host trace, which has no durations; link it with its device trace and put " \
    "it through chakra_converter"

struct scanner {
    const char *start, *at, *end;
    struct buffer *out;
    bool has_schema;   /* a numbered "schema", as in PyTorch's own traces */
    bool lacks_header; /* the first object is already a node */
    struct error *err;
};

static const struct {
    const char *keys;
    enum chakra_field field;
} spellings[] = {
    {"id Id", CHAKRA_ID},
    {"name Name", CHAKRA_NAME},
    {"type NodeType nodeType node_type", CHAKRA_TYPE},
    {"ctrlDeps ctrl_deps", CHAKRA_CONTROL_DEPS},
    {"dataDeps data_deps", CHAKRA_DATA_DEPS},
    {"startTimeMicros start_time_micros", CHAKRA_START},
    {"durationMicros duration_micros runtime", CHAKRA_DURATION},
    {"inputs", CHAKRA_INPUTS},
    {"outputs", CHAKRA_OUTPUTS},
    {"attr", CHAKRA_ATTRIBUTE},
};

static bool read_real(const json_t *json, double *value)
{
    const char *text = json_string_value(json);
    char *end = NULL;
    *value = text ? strtod(text, &end) : json_number_value(json) + json_is_true(json);
    return text ? end > text && !*end : json_is_number(json) || json_is_boolean(json);
}

/* 64-bit integers come as strings. */
static bool read_exact(const json_t *json, uint64_t *value)
{
    const char *text = json_string_value(json);
    char *end = NULL;
    errno = 0;
    *value = text ? strtoull(text, &end, 10) : (uint64_t)json_integer_value(json);
    return text ? end > text && !*end && !errno : json_is_integer(json);
}

static bool read_integer(const json_t *json, uint64_t *value)
{
    double real;
    if (read_exact(json, value))
        return true;
    if (!read_real(json, &real) || !(fabs(real) < 0x1p63))
        return false;
    *value = (uint64_t)llround(real);
    return true;
}

static bool put_scalar(struct buffer *out, unsigned number, const struct chakra_slot *slot,
                       const json_t *json)
{
    const char *text = json_string_value(json);
    union {
        uint64_t raw;
        double wide;
        float narrow;
    } bits = {0};
    if (slot->type == PROTO_BYTES) {
        size_t begun = proto_begin(out, number);
        if (text && slot->kind == SLOT_BYTES)
            base64_decode(out, text);
        else if (text)
            buffer_add_text(out, text);
        proto_end(out, begun);
        return text;
    }
    if (slot->kind == SLOT_REAL ? !read_real(json, &bits.wide) : !read_integer(json, &bits.raw))
        return false;
    if (slot->kind == SLOT_REAL && !slot->is_wide)
        bits.narrow = (float)bits.wide;
    proto_put_scalar(out, number, slot->type,
                     slot->kind == SLOT_ZIGZAG ? bits.raw << 1 ^ -(bits.raw >> 63) : bits.raw);
    return true;
}

static bool put_each(struct buffer *out, unsigned number, const struct chakra_slot *slot,
                     const json_t *list)
{
    size_t i;
    json_t *item;
    json_array_foreach (list, i, item)
        if (!put_scalar(out, number, slot, item))
            return false;
    return !list || json_is_array(list);
}

/* An even field number takes a list. */
static bool put_value(struct buffer *out, unsigned number, const json_t *json)
{
    if (number % 2)
        return put_scalar(out, number, chakra_slot(number), json);
    size_t begun = proto_begin(out, number);
    bool fits = put_each(out, LIST_VALUES, chakra_slot(number),
                         json_is_object(json) ? json_object_get(json, "values") : json);
    proto_end(out, begun);
    return fits;
}

/* The field number for a key such as `int64Val` or `bool_list`; 0 for any other key. */
static unsigned slot_number(const char *key)
{
    for (unsigned number = ATTRIBUTE_DOUBLE; number < ATTRIBUTE_END; number += 2) {
        const char *name = chakra_slot(number)->name;
        if (!text_starts_with(key, name))
            continue;
        key += strlen(name) + (key[strlen(name)] == '_');
        return strcasecmp(key, "val") == 0 ? number : strcasecmp(key, "list") == 0 ? number + 1 : 0;
    }
    return 0;
}

static bool put_attributes(struct buffer *out, const json_t *list)
{
    size_t i;
    json_t *attribute, *value;
    const char *key;
    bool fits = json_is_array(list);
    json_array_foreach (list, i, attribute) {
        size_t begun = proto_begin(out, CHAKRA_ATTRIBUTE);
        json_object_foreach (attribute, key, value) {
            if (slot_number(key))
                fits &= put_value(out, slot_number(key), value);
            else if (text_matches_any(key, "name docString doc_string"))
                fits &= put_scalar(out, *key == 'n' ? ATTRIBUTE_NAME : ATTRIBUTE_DOC,
                                   chakra_slot(ATTRIBUTE_STRING), value);
        }
        proto_end(out, begun);
    }
    return fits;
}

/* A key that is no field is an attribute, whose slot follows from its value. */
static bool put_plain_attribute(struct buffer *out, const char *key, const json_t *value)
{
    if (text_equal(key, "comm_type") && json_is_string(value)) {
        int type = collective_named(json_string_value(value));
        chakra_put_int(out, key, ATTRIBUTE_INT64, type);
        return type >= 0;
    }
    const json_t *sample = json_is_array(value) ? json_array_get(value, 0) : value;
    unsigned number = json_is_string(sample)    ? ATTRIBUTE_STRING
                      : json_is_boolean(sample) ? ATTRIBUTE_BOOL
                      : json_is_integer(sample) ? ATTRIBUTE_INT64
                                                : ATTRIBUTE_DOUBLE;
    size_t before = out->size, begun = proto_begin(out, CHAKRA_ATTRIBUTE);
    proto_put_text(out, ATTRIBUTE_NAME, key);
    if (!json_is_object(value) && put_value(out, number + json_is_array(value), value))
        proto_end(out, begun);
    else
        buffer_truncate(out, before);
    return true;
}

static bool put_type(struct buffer *out, const json_t *value)
{
    const char *name = json_string_value(value);
    if (!name)
        return put_scalar(out, CHAKRA_TYPE, chakra_slot(ATTRIBUTE_INT64), value);
    name = strcasecmp(name, "coll_comm_node") == 0 ? chakra_type_names[CHAKRA_COLLECTIVE] : name;
    for (int type = 0; type < CHAKRA_TYPE_COUNT; type++) {
        if (strcasecmp(name, chakra_type_names[type]) == 0) {
            proto_put_int(out, CHAKRA_TYPE, type);
            return true;
        }
    }
    return false;
}

static bool put_duration(struct buffer *out, const json_t *value)
{
    uint64_t whole;
    double micros;
    if (!read_exact(value, &whole) && read_real(value, &micros) && fabs(micros) < 1e15)
        chakra_put_int(out, "duration_nanos", ATTRIBUTE_INT64, llround(1000 * micros));
    return put_scalar(out, CHAKRA_DURATION, chakra_slot(ATTRIBUTE_INT64), value);
}

static bool put_io(struct buffer *out, enum chakra_field field, const json_t *value)
{
    size_t begun = proto_begin(out, field);
    for (unsigned part = 0; part < IO_PART_COUNT; part++)
        if (json_get_text(value, chakra_io_names[part]))
            proto_put_text(out, part + 1, json_get_text(value, chakra_io_names[part]));
    proto_end(out, begun);
    return true;
}

static bool put_member(struct buffer *out, const char *key, const json_t *value)
{
    enum chakra_field field = CHAKRA_FIELD_END;
    for (size_t i = 0; i < COUNT_OF(spellings) && field == CHAKRA_FIELD_END; i++)
        field = text_matches_any(key, spellings[i].keys) ? spellings[i].field : field;
    switch (field) {
    case CHAKRA_FIELD_END:
        return put_plain_attribute(out, key, value);
    case CHAKRA_NAME:
        return put_scalar(out, field, chakra_slot(ATTRIBUTE_STRING), value);
    case CHAKRA_TYPE:
        return put_type(out, value);
    case CHAKRA_CONTROL_DEPS:
    case CHAKRA_DATA_DEPS:
        return put_each(out, field, chakra_slot(ATTRIBUTE_INT64), value);
    case CHAKRA_INPUTS:
    case CHAKRA_OUTPUTS:
        return json_is_object(value) ? put_io(out, field, value)
                                     : put_plain_attribute(out, key, value);
    case CHAKRA_ATTRIBUTE:
        return put_attributes(out, value);
    case CHAKRA_DURATION:
        return put_duration(out, value);
    default:
        return put_scalar(out, field, chakra_slot(ATTRIBUTE_INT64), value);
    }
}

static int fail_at(const struct scanner *scanner, const char *at, const char *problem)
{
    struct saved_text text = {scanner->start, scanner->end};
    return error_set(scanner->err, "line %zu: %s", saved_text_line(&text, at), problem);
}

static void skip_blanks(struct scanner *scanner)
{
    while (scanner->at < scanner->end && strchr(" \t\r\n", *scanner->at))
        scanner->at++;
}

static bool takes(struct scanner *scanner, char mark)
{
    skip_blanks(scanner);
    bool is_next = scanner->at < scanner->end && *scanner->at == mark;
    scanner->at += is_next;
    return is_next;
}

static json_t *next_value(struct scanner *scanner)
{
    json_error_t state;
    json_t *value = json_loadb(scanner->at, (size_t)(scanner->end - scanner->at),
                               JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &state);
    scanner->at += state.position;
    if (!value)
        fail_at(scanner, scanner->at, state.text);
    return value;
}

static int read_node(struct scanner *scanner)
{
    takes(scanner, ',');
    skip_blanks(scanner);
    const char *start = scanner->at, *key;
    json_t *node = next_value(scanner), *value;
    int result = node ? 0 : -1;
    if (json_object_get(node, "attrs") || json_is_integer(json_object_get(node, "ctrl_deps")) ||
        (!node && scanner->has_schema))
        result = error_set(scanner->err, HOST_TRACE);
    else if (node && !json_is_object(node))
        result = fail_at(scanner, start, "a node must be an object");
    size_t begun = proto_begin(scanner->out, 0);
    json_object_foreach (node, key, value)
        if (result == 0 && !json_is_null(value) && !put_member(scanner->out, key, value))
            result = fail_at(
                scanner, start,
                path_of("the node that begins here has a '%s' that Chakra does not allow", key)
                    .text);
    proto_end(scanner->out, begun);
    json_decref(node);
    return result;
}

static int read_list(struct scanner *scanner)
{
    while (!takes(scanner, ']'))
        if (read_node(scanner) < 0)
            return -1;
    return 0;
}

/* The first object is a header, or else holds the list of nodes. Returns 1 if it was either. */
static int read_first_member(struct scanner *scanner)
{
    json_t *key = next_value(scanner), *value = NULL;
    const char *name = json_string_value(key);
    int result = -1;
    if (key && !(name && takes(scanner, ':')))
        fail_at(scanner, scanner->at, "a key and a colon must stand here");
    else if (key && text_matches_any(name, "nodes workload_graph") && takes(scanner, '['))
        result = read_list(scanner) < 0 ? -1 : 1;
    else if (key && (value = next_value(scanner)))
        result = text_matches_any(name, "version attr");
    scanner->has_schema |= text_equal(name, "schema") && json_is_string(value) &&
                           isdigit((unsigned char)*json_string_value(value));
    scanner->lacks_header |= name && text_matches_any(name, "type dataDeps durationMicros");
    json_decref(key);
    json_decref(value);
    return result;
}

int chakra_from_json(const char *start, const char *end, struct buffer *trace, struct error *err)
{
    struct scanner scanner = {start, start, end, trace, .err = err};
    buffer_add_varint(trace, 0);
    if (takes(&scanner, '['))
        return read_list(&scanner);
    if (!takes(&scanner, '{'))
        return fail_at(&scanner, scanner.at, "a trace in JSON begins with '{'");
    int members = 0, known = 0;
    for (; !takes(&scanner, '}'); members++) {
        int result = read_first_member(&scanner);
        if (result < 0)
            return -1;
        known += result;
        takes(&scanner, ',');
    }
    if (scanner.lacks_header && trace->size == 1)
        scanner.at = start;
    else if (members && !known)
        return error_set(err,
                         "it is no Chakra trace: it has no header, 'nodes' or 'workload_graph'");
    scanner.has_schema = false;
    while (takes(&scanner, ',') || scanner.at < end)
        if (read_node(&scanner) < 0)
            return -1;
    return 0;
}
