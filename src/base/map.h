/* A hash map whose entries are structs that begin with their key. Keys compare as bytes, so they
 * must have no padding. Entries lie densely in order of insertion, and move when one is added. */
#ifndef FIRN_BASE_MAP_H
#define FIRN_BASE_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct map {
    size_t key_size, entry_size;
    void *entries;
    size_t count, capacity;
    uint32_t *slots; /* entry index + 1, or 0 */
    size_t slot_count;
};

/* An empty map of `type`, whose first member is called `key`. */
#define MAP_OF(type) ((struct map){.key_size = sizeof((type *)0)->key, .entry_size = sizeof(type)})

/* An empty map whose entries are only their keys, for map_intern. */
#define SET_OF(type) ((struct map){.key_size = sizeof(type), .entry_size = sizeof(type)})

#define map_each(type, entry, map)                                                                 \
    for (type *entry = (map)->entries; (entry) && (entry) < (type *)(map)->entries + (map)->count; \
         (entry)++)

/* The entry for key, or NULL. */
void *map_find(const struct map *map, const void *key);
/* The entry for key; a new one is zeroed but for its key. `added` may be NULL. */
void *map_add(struct map *map, const void *key, bool *added) __attribute__((returns_nonnull));
/* map_add that gives the entry's index. It numbers distinct keys from 0, as a table's rows are. */
int64_t map_intern(struct map *map, const void *key, bool *added);
/* The last entry takes its place. */
void map_remove(struct map *map, void *entry);
size_t map_index(const struct map *map, const void *entry);
/* Empties the map and keeps its memory. */
void map_clear(struct map *map);
void map_free(struct map *map);

uint64_t hash_bytes(const void *bytes, size_t size);

#endif
