#include "base/pool.h"

#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "base/memory.h"

static char **slot_for(const struct pool *pool, const char *text, size_t length)
{
    size_t mask = pool->slot_count - 1;
    for (size_t at = hash_bytes(text, length) & mask;; at = (at + 1) & mask) {
        char **slot = &pool->slots[at];
        if (!*slot || (strncmp(*slot, text, length) == 0 && !(*slot)[length]))
            return slot;
    }
}

static void double_slots(struct pool *pool)
{
    struct pool old = *pool;
    pool->slot_count = old.slot_count ? old.slot_count * 2 : 64;
    pool->slots = memory_new(pool->slot_count, sizeof *pool->slots);
    for (size_t i = 0; i < old.slot_count; i++)
        if (old.slots[i])
            *slot_for(pool, old.slots[i], strlen(old.slots[i])) = old.slots[i];
    free(old.slots);
}

const char *pool_add_bytes(struct pool *pool, const char *text, size_t size)
{
    size_t length = strnlen(text, size);
    if (pool->count * 2 >= pool->slot_count)
        double_slots(pool);
    char **slot = slot_for(pool, text, length);
    if (!*slot) {
        *slot = memcpy(memory_new(length + 1, 1), text, length);
        pool->count++;
    }
    return *slot;
}

const char *pool_add(struct pool *pool, const char *text)
{
    return text ? pool_add_bytes(pool, text, strlen(text)) : NULL;
}

const char *pool_next_line(struct pool *pool, const char **rest)
{
    const char *line = *rest;
    if (!line || !*line)
        return NULL;
    size_t length = strcspn(line, "\n");
    *rest = line + length + (line[length] == '\n');
    return pool_add_bytes(pool, line, length);
}

const char *pool_find(const struct pool *pool, const char *text)
{
    return pool->slot_count ? *slot_for(pool, text, strlen(text)) : NULL;
}

const char *pool_take(struct pool *pool, struct buffer *text)
{
    const char *kept = pool_add(pool, buffer_text(text));
    buffer_free(text);
    return kept;
}

const char *pool_vprintf(struct pool *pool, const char *format, va_list args)
{
    struct buffer text = {0};
    buffer_vprintf(&text, format, args);
    return pool_take(pool, &text);
}

const char *pool_printf(struct pool *pool, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *kept = pool_vprintf(pool, format, args);
    va_end(args);
    return kept;
}

void pool_free(struct pool *pool)
{
    for (size_t i = 0; i < pool->slot_count; i++)
        free(pool->slots[i]);
    free(pool->slots);
    *pool = (struct pool){0};
}
