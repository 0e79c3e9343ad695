#include "format/protobuf.h"

#include <string.h>

uint64_t proto_scalar(struct cursor *bytes, enum proto_type type)
{
    return type == PROTO_VARINT ? cursor_varint(bytes)
                                : cursor_uint(bytes, type == PROTO_FIXED64 ? 8 : 4);
}

bool proto_next(struct cursor *message, struct proto_field *field)
{
    if (!message->left)
        return false;
    uint64_t tag = cursor_varint(message);
    *field = (struct proto_field){tag >> 3, (enum proto_type)(tag & 7), .bytes = *message};
    if (field->type == PROTO_BYTES) {
        field->bytes = cursor_slice(message, cursor_varint(message));
    } else if (field->type <= PROTO_FIXED64 || field->type == PROTO_FIXED32) {
        field->value = proto_scalar(message, field->type);
        field->bytes.left -= message->left;
    } else {
        cursor_fail(message);
    }
    if (!field->number)
        cursor_fail(message);
    return !message->failed;
}

bool proto_text_is(struct cursor bytes, const char *text)
{
    return bytes.left == strlen(text) && (!bytes.left || memcmp(bytes.at, text, bytes.left) == 0);
}

void proto_put_scalar(struct buffer *out, unsigned number, enum proto_type type, uint64_t value)
{
    buffer_add_varint(out, number << 3 | type);
    if (type == PROTO_VARINT)
        buffer_add_varint(out, value);
    else
        buffer_add(out, &value, type == PROTO_FIXED64 ? 8 : 4);
}

void proto_put_int(struct buffer *out, unsigned number, int64_t value)
{
    proto_put_scalar(out, number, PROTO_VARINT, (uint64_t)value);
}

void proto_put_text(struct buffer *out, unsigned number, const char *text)
{
    buffer_add_varint(out, number << 3 | PROTO_BYTES);
    buffer_add_varint(out, strlen(text));
    buffer_add_text(out, text);
}

size_t proto_begin(struct buffer *out, unsigned number)
{
    if (number)
        buffer_add_varint(out, number << 3 | PROTO_BYTES);
    return out->size;
}

void proto_end(struct buffer *out, size_t begun)
{
    size_t size = out->size - begun;
    char length[10];
    buffer_add_varint(out, size);
    size_t length_size = out->size - begun - size;
    memcpy(length, out->data + begun + size, length_size);
    memmove(out->data + begun + length_size, out->data + begun, size);
    memcpy(out->data + begun, length, length_size);
}
