#include "base/map.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/memory.h"

/* A small map keeps more of its slots free, which costs little memory and shortens the probes. */
#define SMALL_MAP 4096

uint64_t hash_bytes(const void *bytes, size_t size)
{
    uint64_t hash = size;
    for (size_t at = 0; at < size; at += sizeof hash) {
        uint64_t word = 0;
        if (size - at >= sizeof word) /* apart, so that it is one load */
            memcpy(&word, (const char *)bytes + at, sizeof word);
        else
            memcpy(&word, (const char *)bytes + at, size - at);
        hash = (hash ^ word) * 0x9e3779b97f4a7c15;
        hash ^= hash >> 32;
    }
    return hash;
}

static void *entry_at(const struct map *map, size_t index)
{
    return (char *)map->entries + index * map->entry_size;
}

/* Keys are read 4 bytes at a time: the caller has mostly just stored their members one by one, and
 * a wider load would stall until those stores are done. */
static inline uint32_t word_of(const void *key, size_t at)
{
    uint32_t word;
    memcpy(&word, (const char *)key + at, sizeof word);
    return word;
}

static inline size_t home_of(const struct map *map, const void *key)
{
    uint64_t hash = 0;
    size_t at = 0;
    for (; at + sizeof hash <= map->key_size; at += sizeof hash)
        hash = ((hash << 23 | hash >> 41) ^ word_of(key, at) ^
                (uint64_t)word_of(key, at + 4) * 0x85ebca77c2b2ae63) *
               0x9e3779b97f4a7c15;
    if (at < map->key_size)
        hash ^= hash_bytes((const char *)key + at, map->key_size - at);
    return hash >> 32;
}

static inline bool has_key(const struct map *map, const void *entry, const void *key)
{
    size_t at = 0;
    for (; at + sizeof(uint32_t) <= map->key_size; at += sizeof(uint32_t))
        if (word_of(entry, at) != word_of(key, at))
            return false;
    return at == map->key_size || memcmp(entry, key, map->key_size) == 0;
}

/* The slot that holds key, or the free one where it belongs. */
static uint32_t *slot_for(const struct map *map, const void *key)
{
    size_t mask = map->slot_count - 1;
    for (size_t at = home_of(map, key) & mask;; at = (at + 1) & mask) {
        uint32_t *slot = &map->slots[at];
        if (!*slot || has_key(map, entry_at(map, *slot - 1), key))
            return slot;
    }
}

static void double_slots(struct map *map)
{
    free(map->slots);
    map->slot_count = map->slot_count ? map->slot_count * 2 : 16;
    map->slots = memory_new(map->slot_count, sizeof *map->slots);
    for (size_t i = 0; i < map->count; i++)
        *slot_for(map, entry_at(map, i)) = (uint32_t)i + 1;
}

void *map_find(const struct map *map, const void *key)
{
    uint32_t slot = map->count ? *slot_for(map, key) : 0;
    return slot ? entry_at(map, slot - 1) : NULL;
}

static inline size_t add_key(struct map *map, const void *key, bool *added)
{
    if (map->count * (map->count < SMALL_MAP ? 8 : 2) >= map->slot_count)
        double_slots(map);
    uint32_t *slot = slot_for(map, key);
    if (added)
        *added = !*slot;
    if (!*slot) {
        map->entries = array_grow(map->entries, map->count, &map->capacity, map->entry_size);
        memcpy(entry_at(map, map->count), key, map->key_size);
        *slot = (uint32_t)++map->count;
    }
    return *slot - 1;
}

void *map_add(struct map *map, const void *key, bool *added)
{
    return entry_at(map, add_key(map, key, added));
}

int64_t map_intern(struct map *map, const void *key, bool *added)
{
    return (int64_t)add_key(map, key, added);
}

void map_remove(struct map *map, void *entry)
{
    size_t mask = map->slot_count - 1, hole = (size_t)(slot_for(map, entry) - map->slots);
    uint32_t number = map->slots[hole];
    /* Those that had to probe past the hole move up into it. */
    for (size_t at = (hole + 1) & mask; map->slots[at]; at = (at + 1) & mask) {
        size_t home = home_of(map, entry_at(map, map->slots[at] - 1));
        if (((at - home) & mask) >= ((at - hole) & mask)) {
            map->slots[hole] = map->slots[at];
            hole = at;
        }
    }
    map->slots[hole] = 0;
    const void *last = entry_at(map, --map->count);
    if (last != entry) {
        *slot_for(map, last) = number;
        memcpy(entry, last, map->entry_size);
    }
}

size_t map_index(const struct map *map, const void *entry)
{
    return (size_t)((const char *)entry - (const char *)map->entries) / map->entry_size;
}

void map_clear(struct map *map)
{
    if (map->slots)
        memset(map->slots, 0, map->slot_count * sizeof *map->slots);
    map->count = 0;
}

void map_free(struct map *map)
{
    free(map->entries);
    free(map->slots);
    *map = (struct map){.key_size = map->key_size, .entry_size = map->entry_size};
}
