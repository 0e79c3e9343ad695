/* Bytes or text under construction. A zeroed buffer is empty. A NUL always follows the content. */
#ifndef FIRN_BASE_BUFFER_H
#define FIRN_BASE_BUFFER_H

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/error.h"

struct buffer {
    char *data;
    size_t size, capacity;
};

/* Raises the capacity to `size` and half as much again. Only for buffer_extend. */
void buffer_grow(struct buffer *buffer);

/* Lengthens the content by `size` bytes and returns where they start. */
static inline void *buffer_extend(struct buffer *buffer, size_t size)
{
    size_t start = buffer->size;
    buffer->size += size;
    if (!buffer->data || buffer->size >= buffer->capacity)
        buffer_grow(buffer);
    buffer->data[start + size] = '\0';
    return buffer->data + start;
}

static inline void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
    if (size)
        memcpy(buffer_extend(buffer, size), bytes, size);
}

static inline void buffer_add_byte(struct buffer *buffer, unsigned byte)
{
    *(uint8_t *)buffer_extend(buffer, 1) = (uint8_t)byte;
}

static inline void buffer_add_text(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text));
}

void buffer_add_u32(struct buffer *buffer, uint32_t value);    /* little-endian */
void buffer_add_varint(struct buffer *buffer, uint64_t value); /* LEB128 */
/* With zeros in front up to `digits`, at most 20. For files of millions of rows, where printf is
 * slow. */
void buffer_add_decimal(struct buffer *buffer, uint64_t value, int digits);
/* Begins the next item of a list: with a comma, unless it is the first. */
void buffer_add_item(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
void buffer_vprintf(struct buffer *buffer, const char *format, va_list args) VPRINTF_LIKE(2);

/* Never NULL. */
const char *buffer_text(const struct buffer *buffer);
void buffer_truncate(struct buffer *buffer, size_t size);
void buffer_free(struct buffer *buffer);

#endif
