/* Arrays of plain structs, from one process of firn to another of the same build. */
#ifndef FIRN_BASE_PACK_H
#define FIRN_BASE_PACK_H

#include <string.h>

#include "base/array.h"
#include "base/buffer.h"
#include "base/cursor.h"

static inline void pack(struct buffer *out, const void *items, size_t count, size_t item_size)
{
    buffer_add_varint(out, count);
    buffer_add(out, items, count * item_size);
}

#define pack_array(out, array) pack(out, (array)->items, (array)->count, sizeof *(array)->items)

/* Appends to the array. */
#define unpack_array(packed, array)                                  \
    for (uint64_t left_ = cursor_varint(packed);                     \
         left_ && (packed)->left >= sizeof *(array)->items; left_--) \
    memcpy(array_push(array), cursor_bytes(packed, sizeof *(array)->items), sizeof *(array)->items)

#endif
