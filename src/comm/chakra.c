#include "comm/chakra.h"

#include <string.h>

#include "base/text.h"
#include "format/gzip.h"
#include "format/saved_text.h"

const char *const chakra_field_names[] = {"",
                                          "id",
                                          "name",
                                          "type",
                                          "ctrlDeps",
                                          "dataDeps",
                                          "startTimeMicros",
                                          "durationMicros",
                                          "inputs",
                                          "outputs",
                                          "attr"};
const char *const chakra_type_names[] = {"INVALID_NODE",   "METADATA_NODE", "MEM_LOAD_NODE",
                                         "MEM_STORE_NODE", "COMP_NODE",     "COMM_SEND_NODE",
                                         "COMM_RECV_NODE", "COMM_COLL_NODE"};
const char *const chakra_io_names[] = {"values", "shapes", "types"};

static const struct chakra_slot slots[] = {
    {"double", PROTO_FIXED64, SLOT_REAL, true}, {"float", PROTO_FIXED32, SLOT_REAL},
    {"int32", PROTO_VARINT, SLOT_SIGNED},       {"int64", PROTO_VARINT, SLOT_SIGNED, true},
    {"uint32", PROTO_VARINT, SLOT_UNSIGNED},    {"uint64", PROTO_VARINT, SLOT_UNSIGNED, true},
    {"sint32", PROTO_VARINT, SLOT_ZIGZAG},      {"sint64", PROTO_VARINT, SLOT_ZIGZAG, true},
    {"fixed32", PROTO_FIXED32, SLOT_UNSIGNED},  {"fixed64", PROTO_FIXED64, SLOT_UNSIGNED, true},
    {"sfixed32", PROTO_FIXED32, SLOT_SIGNED},   {"sfixed64", PROTO_FIXED64, SLOT_SIGNED, true},
    {"bool", PROTO_VARINT, SLOT_BOOL},          {"string", PROTO_BYTES, SLOT_TEXT},
    {"bytes", PROTO_BYTES, SLOT_BYTES},
};

const struct chakra_slot *chakra_slot(uint64_t number)
{
    return number >= ATTRIBUTE_DOUBLE && number < ATTRIBUTE_END
               ? &slots[(number - ATTRIBUTE_DOUBLE) / 2]
               : NULL;
}

int64_t chakra_integer(const struct chakra_slot *slot, uint64_t raw)
{
    if (slot->kind == SLOT_ZIGZAG)
        return (int64_t)(raw >> 1) ^ -(int64_t)(raw & 1);
    return slot->kind == SLOT_SIGNED && !slot->is_wide ? (int32_t)raw : (int64_t)raw;
}

double chakra_real(const struct chakra_slot *slot, uint64_t raw)
{
    union {
        uint64_t raw;
        double wide;
        float narrow;
    } bits = {raw};
    return slot->is_wide ? bits.wide : bits.narrow;
}

void chakra_put_int(struct buffer *node, const char *name, unsigned number, int64_t value)
{
    size_t begun = proto_begin(node, CHAKRA_ATTRIBUTE);
    proto_put_text(node, ATTRIBUTE_NAME, name);
    proto_put_int(node, number, value);
    proto_end(node, begun);
}

void chakra_put_text(struct buffer *node, const char *name, const char *text)
{
    size_t begun = proto_begin(node, CHAKRA_ATTRIBUTE);
    proto_put_text(node, ATTRIBUTE_NAME, name);
    proto_put_text(node, ATTRIBUTE_STRING, text);
    proto_end(node, begun);
}

/* A leading brace is not enough: in the binary form it is the length of a header of 123 bytes. */
static bool is_json(const char *path, const char *text)
{
    return text_matches_any(path, "*.json *.json.gz") ||
           (*text == '{' && text[1 + strspn(text + 1, " \t\r\n")] == '"');
}

int chakra_load(const char *path, struct buffer *trace, struct error *err)
{
    buffer_truncate(trace, 0);
    if (gzip_read(path, MOST_TRACE_BYTES, trace, err) < 0)
        return -1;
    if (!is_json(path, buffer_text(trace)))
        return 0;
    struct buffer file = *trace;
    struct saved_text text;
    *trace = (struct buffer){0};
    int result = saved_text_over(&text, buffer_text(&file), file.size, err) < 0 ||
                         saved_text_check(&text, text.start, text.end, err) < 0
                     ? -1
                     : chakra_from_json(text.start, text.end, trace, err);
    saved_text_close(&text);
    buffer_free(&file);
    return result < 0 ? error_wrap(err, "%s", path) : 0;
}

int chakra_refuse_old(struct error *err)
{
    return error_set(err, "it has Chakra's schema of before October 2023, which numbers its "
                          "fields differently; convert the trace again with a newer Chakra");
}

int chakra_next(struct chakra_reader *reader, struct cursor *node, struct error *err)
{
    if (!reader->rest.left)
        return 0;
    reader->offset = reader->size - reader->rest.left;
    *node = cursor_slice(&reader->rest, cursor_varint(&reader->rest));
    return reader->rest.failed ? error_set(err,
                                           "the frame at offset %zu is cut short; copy the file "
                                           "again, and check that it is a Chakra trace",
                                           reader->offset)
                               : 1;
}

int chakra_open(struct chakra_reader *reader, const struct buffer *trace, struct error *err)
{
    *reader = (struct chakra_reader){cursor_over(trace->data, trace->size), trace->size};
    struct cursor header = {0};
    if (chakra_next(reader, &header, err) < 0)
        return -1;
    for (struct proto_field field; proto_next(&header, &field);)
        if (field.number == 1 && field.type == PROTO_VARINT)
            return chakra_refuse_old(err);
    return header.failed ? error_set(err, "it is no Chakra trace: its first frame is no header")
                         : 0;
}
