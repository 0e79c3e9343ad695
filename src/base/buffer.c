#include "base/buffer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers go to files as they lie");

void buffer_grow(struct buffer *buffer)
{
    buffer->capacity = buffer->size + buffer->size / 2 + 64;
    buffer->data = memory_resize(buffer->data, buffer->capacity, 1);
}

void buffer_add_u32(struct buffer *buffer, uint32_t value)
{
    buffer_add(buffer, &value, sizeof value);
}

void buffer_add_varint(struct buffer *buffer, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        buffer_add_byte(buffer, (value & 0x7f) | 0x80);
    buffer_add_byte(buffer, (unsigned)value);
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list args)
{
    va_list again;
    va_copy(again, args);
    int length = vsnprintf(NULL, 0, format, again);
    va_end(again);
    if (length > 0)
        vsnprintf(buffer_extend(buffer, (size_t)length), (size_t)length + 1, format, args);
}

void buffer_add_decimal(struct buffer *buffer, uint64_t value, int digits)
{
    int length = 1;
    for (uint64_t limit = 10; length < 20 && value >= limit; limit *= 10)
        length++;
    length = length > digits ? length : digits;
    char *text = buffer_extend(buffer, (size_t)length);
    for (; length > 1; value /= 100) {
        text[--length] = (char)('0' + (uint32_t)(value % 100) % 10);
        text[--length] = (char)('0' + (uint32_t)(value % 100) / 10);
    }
    if (length)
        *text = (char)('0' + value);
}

void buffer_add_item(struct buffer *buffer, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    buffer_add_text(buffer, buffer->size ? ", " : "");
    buffer_vprintf(buffer, format, args);
    va_end(args);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    buffer_vprintf(buffer, format, args);
    va_end(args);
}

const char *buffer_text(const struct buffer *buffer)
{
    return buffer->data ? buffer->data : "";
}

void buffer_truncate(struct buffer *buffer, size_t size)
{
    if (size < buffer->size) {
        buffer->size = size;
        buffer->data[size] = '\0';
    }
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}
