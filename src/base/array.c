#include "base/array.h"

#include <string.h>

#include "base/memory.h"

void *array_enlarge(void *items, size_t count, size_t *capacity, size_t item_size)
{
    *capacity = count < 4 ? 8 : count * 2;
    return memory_resize(items, *capacity, item_size);
}

size_t array_count_below(const void *items, size_t count, size_t item_size, uint64_t key)
{
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        uint64_t candidate;
        memcpy(&candidate, (const char *)items + middle * item_size, sizeof candidate);
        if (candidate < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct keyed_item {
    uint64_t key;
    size_t index;
};

static struct keyed_item *sort_keys(struct keyed_item *keys, size_t count, uint64_t all_bits)
{
    enum {
        DIGIT_BITS = 11,
        DIGITS = 1 << DIGIT_BITS
    };
    struct keyed_item *other = memory_resize(NULL, count, sizeof *other);
    for (unsigned shift = 0; shift < 64 && all_bits >> shift; shift += DIGIT_BITS) {
        size_t starts[DIGITS + 1] = {0};
        for (size_t i = 0; i < count; i++)
            starts[(keys[i].key >> shift) % DIGITS + 1]++;
        for (size_t digit = 1; digit < DIGITS; digit++)
            starts[digit] += starts[digit - 1];
        for (size_t i = 0; i < count; i++)
            other[starts[(keys[i].key >> shift) % DIGITS]++] = keys[i];
        SWAP(keys, other);
    }
    free(other);
    return keys;
}

void *array_radix_sort(void *items, size_t count, size_t item_size,
                       int (*compare)(const void *a, const void *b))
{
    if (!count)
        return items;
    const char *bytes = items;
    int64_t least = INT64_MAX;
    for (size_t i = 0; i < count; i++) {
        int64_t key = *(const int64_t *)(bytes + i * item_size);
        least = key < least ? key : least;
    }
    struct keyed_item *keys = memory_resize(NULL, count, sizeof *keys);
    uint64_t all_bits = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t key = *(const uint64_t *)(bytes + i * item_size) - (uint64_t)least;
        keys[i] = (struct keyed_item){key, i};
        all_bits |= key;
    }
    keys = sort_keys(keys, count, all_bits);
    char *sorted = memory_resize(NULL, count, item_size);
    for (size_t first = 0, end = 0; first < count; first = end) {
        for (; end < count && keys[end].key == keys[first].key; end++)
            memcpy(sorted + end * item_size, bytes + keys[end].index * item_size, item_size);
        if (end - first > 1)
            qsort(sorted + first * item_size, end - first, item_size, compare);
    }
    free(keys);
    free(items);
    return sorted;
}
