/* Strings that live until their pool is freed. Equal strings are stored once, so within one pool
 * they compare by address. A zeroed pool is empty. */
#ifndef FIRN_BASE_POOL_H
#define FIRN_BASE_POOL_H

#include <stddef.h>

#include "base/buffer.h"

struct pool {
    char **slots;
    size_t count, slot_count;
};

/* NULL stays NULL. */
const char *pool_add(struct pool *pool, const char *text);
/* Takes at most `size` bytes. */
const char *pool_add_bytes(struct pool *pool, const char *text, size_t size);
/* Adds the line that `*rest` begins with, and moves past it. NULL at the end, and for no text. */
const char *pool_next_line(struct pool *pool, const char **rest);
/* NULL if the pool does not have it. */
const char *pool_find(const struct pool *pool, const char *text);
const char *pool_printf(struct pool *pool, const char *format, ...) PRINTF_LIKE(2);
const char *pool_vprintf(struct pool *pool, const char *format, va_list args) VPRINTF_LIKE(2);
/* Keeps the buffer's text and frees the buffer. */
const char *pool_take(struct pool *pool, struct buffer *text);
void pool_free(struct pool *pool);

#endif
