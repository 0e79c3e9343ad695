/* A node as Chakra's jsonizer writes it. Every value is written with a trailing comma, which a
 * closing bracket replaces. */
#include <inttypes.h>
#include <math.h>

#include "comm/chakra.h"
#include "format/base64.h"
#include "format/json.h"
#include "format/number.h"

static void close_with(struct buffer *out, const char *bracket)
{
    buffer_truncate(out, out->size - (out->data[out->size - 1] == ','));
    buffer_add_text(out, bracket);
}

static void add_text(struct buffer *out, const char *key, struct cursor text)
{
    if (key)
        buffer_printf(out, "\"%s\":", key);
    json_add_string(out, (const char *)text.at, text.left);
    buffer_add_byte(out, ',');
}

static void add_real(struct buffer *out, const struct chakra_slot *slot, double real)
{
    if (!isfinite(real))
        buffer_add_text(out, isnan(real) ? "\"NaN\","
                             : real > 0  ? "\"Infinity\","
                                         : "\"-Infinity\",");
    else if (slot->is_wide)
        buffer_printf(out, "%s,", number_shortest(real).text);
    else
        buffer_printf(out, "%.7g,", real);
}

static void add_number(struct buffer *out, const struct chakra_slot *slot, uint64_t raw)
{
    const char *quote = slot->is_wide ? "\"" : "";
    if (slot->kind == SLOT_REAL)
        add_real(out, slot, chakra_real(slot, raw));
    else if (slot->kind == SLOT_BOOL)
        buffer_add_text(out, raw ? "true," : "false,");
    else if (slot->kind == SLOT_UNSIGNED)
        buffer_printf(out, "%s%" PRIu64 "%s,", quote, raw, quote);
    else
        buffer_printf(out, "%s%" PRId64 "%s,", quote, chakra_integer(slot, raw), quote);
}

static void add_values(struct buffer *out, const struct chakra_slot *slot, struct cursor bytes)
{
    if (slot->kind == SLOT_TEXT) {
        add_text(out, NULL, bytes);
    } else if (slot->kind == SLOT_BYTES) {
        buffer_add_byte(out, '"');
        base64_encode(out, bytes.at, bytes.left);
        buffer_add_text(out, "\",");
    } else {
        while (bytes.left)
            add_number(out, slot, proto_scalar(&bytes, slot->type));
    }
}

static void add_attribute(struct buffer *out, struct cursor attribute)
{
    buffer_add_byte(out, '{');
    for (struct proto_field field, item; proto_next(&attribute, &field);) {
        const struct chakra_slot *slot = chakra_slot(field.number);
        if (field.number <= ATTRIBUTE_DOC) {
            add_text(out, field.number == ATTRIBUTE_NAME ? "name" : "docString", field.bytes);
        } else if (slot && field.number % 2 && field.type == slot->type) {
            buffer_printf(out, "\"%sVal\":", slot->name);
            add_values(out, slot, field.bytes);
        } else if (slot && field.number % 2 == 0) {
            buffer_printf(out, "\"%sList\":{\"values\":[", slot->name);
            while (proto_next(&field.bytes, &item))
                add_values(out, slot, item.bytes);
            close_with(out, "]},");
        }
    }
    close_with(out, "},");
}

static void add_id(struct buffer *out, uint64_t id)
{
    buffer_add_byte(out, '"');
    buffer_add_decimal(out, id, 1);
    buffer_add(out, "\",", 2);
}

static void add_value(struct buffer *out, struct proto_field field)
{
    switch (field.number) {
    case CHAKRA_NAME:
        add_text(out, NULL, field.bytes);
        break;
    case CHAKRA_TYPE:
        buffer_printf(out, "\"%s\",",
                      chakra_type_names[field.value < CHAKRA_TYPE_COUNT ? field.value : 0]);
        break;
    case CHAKRA_CONTROL_DEPS:
    case CHAKRA_DATA_DEPS:
        while (field.bytes.left)
            add_id(out, cursor_varint(&field.bytes));
        break;
    case CHAKRA_INPUTS:
    case CHAKRA_OUTPUTS:
        buffer_add_byte(out, '{');
        for (struct proto_field part; proto_next(&field.bytes, &part);)
            if (part.number <= IO_PART_COUNT)
                add_text(out, chakra_io_names[part.number - 1], part.bytes);
        close_with(out, "},");
        break;
    case CHAKRA_ATTRIBUTE:
        add_attribute(out, field.bytes);
        break;
    default:
        add_id(out, field.value);
    }
}

/* The parts of a repeated field may lie apart, so each field takes a pass of its own. */
void chakra_add_json(struct buffer *out, struct cursor node)
{
    for (uint64_t number = CHAKRA_ID; number < CHAKRA_FIELD_END; number++) {
        bool repeats = number == CHAKRA_CONTROL_DEPS || number == CHAKRA_DATA_DEPS ||
                       number == CHAKRA_ATTRIBUTE,
             seen = false;
        struct cursor rest = node;
        for (struct proto_field field; (repeats || !seen) && proto_next(&rest, &field);) {
            if (field.number != number)
                continue;
            if (!seen)
                buffer_printf(out, "\"%s\":%s", chakra_field_names[number], repeats ? "[" : "");
            seen = true;
            add_value(out, field);
        }
        if (seen && repeats)
            close_with(out, "],");
    }
}
