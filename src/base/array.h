/* Growable arrays of any element type. A zeroed array is empty; growing moves the elements. */
#ifndef FIRN_BASE_ARRAY_H
#define FIRN_BASE_ARRAY_H

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define ARRAY(type)             \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

/* Appends a zeroed element and yields its address. */
#define array_push(array)                                                                        \
    ((array)->items =                                                                            \
         array_grow((array)->items, (array)->count, &(array)->capacity, sizeof *(array)->items), \
     &(array)->items[(array)->count++])

#define array_each(item, array)                              \
    for (__typeof__(*(array)->items) *item = (array)->items; \
         (item) && (item) < (array)->items + (array)->count; (item)++)

#define array_sort(array, compare)                                                           \
    ((array)->count ? qsort((array)->items, (array)->count, sizeof *(array)->items, compare) \
                    : (void)0)

#define array_free(array) \
    (free((array)->items), (array)->items = NULL, (array)->count = (array)->capacity = 0)

/* Three-way comparison of two numbers, for sort functions. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

void *array_enlarge(void *items, size_t count, size_t *capacity, size_t item_size)
    __attribute__((returns_nonnull));

/* Makes element `count` exist and zeroes it. */
__attribute__((returns_nonnull)) static inline void *array_grow(void *items, size_t count,
                                                                size_t *capacity, size_t item_size)
{
    if (count >= *capacity || !items)
        items = array_enlarge(items, count, capacity, item_size);
    memset((char *)items + count * item_size, 0, item_size);
    return items;
}

/* array_sort for many items that begin with an int64_t, by which `compare` orders them first. */
#define array_sort_by_key(array, compare)                                                   \
    ((array)->items =                                                                       \
         array_radix_sort((array)->items, (array)->count, sizeof *(array)->items, compare), \
     (array)->capacity = (array)->count)
/* Frees the items, and returns them in order. */
void *array_radix_sort(void *items, size_t count, size_t item_size,
                       int (*compare)(const void *a, const void *b));

/* In items that begin with a uint64_t and are sorted by it: how many of those are below key. */
size_t array_count_below(const void *items, size_t count, size_t item_size, uint64_t key);

#endif
