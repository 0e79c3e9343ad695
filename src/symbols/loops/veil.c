#include "symbols/loops/veil.h"

#include <stdlib.h>
#include <unistd.h>

static void shuffle(uint8_t *order, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t lot = 0;
        getentropy(&lot, sizeof lot);
        size_t other = lot % (i + 1);
        order[i] = order[other];
        order[other] = (uint8_t)i;
    }
}

struct veil veil_new(void)
{
    struct veil veil = {0};
    shuffle(veil.lines, sizeof veil.lines);
    shuffle(veil.bytes, sizeof veil.bytes);
    return veil;
}

struct access_facts veil_cover(const struct veil *veil, struct access_facts access)
{
    int64_t byte = access.address & (LINE_BYTES - 1),
            line = (access.address & (PAGE_BYTES - 1)) / LINE_BYTES, step = llabs(access.step);
    if (access.pattern == PATTERN_REGULAR) {
        /* Threads that write elements by turns differ in their place within a step. */
        access.address -= access.is_written ? byte / step * step : byte;
        return access;
    }
    access.address &= -PAGE_BYTES;
    if (access.is_written)
        access.address += veil->lines[line] * LINE_BYTES +
                          (access.pattern == PATTERN_FIXED ? veil->bytes[byte] : 0);
    if (step)
        access.step = INT64_C(1) << (63 - __builtin_clzll((uint64_t)step));
    return access;
}
