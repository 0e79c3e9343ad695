/* The writers' side. A new name or path is written first, and then entered into its hash table. */
#include "wire/markers.h"

#include <string.h>

#include "wire/ticks.h"

#define SPREAD UINT64_C(0x9e3779b97f4a7c15)
enum {
    MOST_PROBES = 128
};

void markers_note_loss(struct markers *markers, enum marker_loss loss)
{
    if (!(markers->losses >> loss & 1))
        markers->losses |= 1U << loss;
}

/* The next index of a table, whose first is not used; 0 if it is full. */
static uint16_t take_index(_Atomic uint32_t *count, uint32_t size)
{
    uint32_t index = *count < size - 1 ? ++*count : 0;
    return index < size ? (uint16_t)index : 0;
}

static uint32_t hash_text(const char *text, size_t length)
{
    uint64_t hash = length, word;
    for (; length >= sizeof word; text += sizeof word, length -= sizeof word) {
        memcpy(&word, text, sizeof word);
        hash = (hash ^ word ^ hash >> 29) * SPREAD;
    }
    for (word = 0; length; length--)
        word = word << 8 | (uint8_t)*text++;
    hash = (hash ^ word ^ hash >> 29) * SPREAD;
    return (uint32_t)((hash ^ hash >> 29) * SPREAD >> 32);
}

uint16_t markers_name(struct markers *markers, const char *text)
{
    size_t length = text ? strnlen(text, MARKER_NAME_BYTES - 1) : 0;
    if (!length)
        return NO_NAME;
    uint16_t fresh = NO_NAME;
    for (uint32_t at = hash_text(text, length), left = MOST_PROBES; left; at++, left--) {
        _Atomic uint16_t *slot = &markers->name_slots[at % (2 * MOST_MARKER_NAMES)];
        uint16_t held = *slot;
        if (!held) {
            fresh = fresh ? fresh : take_index(&markers->name_count, MOST_MARKER_NAMES);
            if (!fresh)
                break;
            memcpy(markers->names[fresh], text, length);
            if (atomic_compare_exchange_strong(slot, &held, fresh))
                return fresh;
        }
        const char *name = markers->names[held % MOST_MARKER_NAMES];
        if (!name[length] && memcmp(name, text, length) == 0)
            return held;
    }
    markers_note_loss(markers, LOSS_NAMES);
    return NO_NAME;
}

static struct marker_path path_at(const struct markers *markers, uint16_t path)
{
    return markers->paths[path % MOST_MARKER_PATHS];
}

static bool path_has(const struct markers *markers, uint16_t path, uint16_t name)
{
    for (int left = MOST_MARKER_DEPTH; path && left; path = path_at(markers, path).parent, left--)
        if (path_at(markers, path).name == name)
            return true;
    return false;
}

/* 0 if the path is not to grow. */
static uint16_t write_path(struct markers *markers, uint16_t parent, uint16_t name)
{
    if (path_has(markers, parent, name))
        return 0;
    uint16_t depth = path_at(markers, parent).depth;
    bool is_too_deep = depth >= MOST_MARKER_DEPTH;
    uint16_t path = is_too_deep ? 0 : take_index(&markers->path_count, MOST_MARKER_PATHS);
    if (path)
        markers->paths[path] = (struct marker_path){parent, name, (uint16_t)(depth + 1)};
    else
        markers_note_loss(markers, is_too_deep ? LOSS_DEPTH : LOSS_NAMES);
    return path;
}

uint16_t markers_extend(struct markers *markers, uint16_t path, uint16_t name)
{
    if (!name)
        return path;
    uint16_t fresh = 0;
    uint32_t at = (uint32_t)(((uint64_t)path << 16 | name) * SPREAD >> 40);
    for (int left = MOST_PROBES; left; at++, left--) {
        _Atomic uint16_t *slot = &markers->path_slots[at % (2 * MOST_MARKER_PATHS)];
        uint16_t held = *slot;
        if (!held) {
            fresh = fresh ? fresh : write_path(markers, path, name);
            if (!fresh)
                return path;
            if (atomic_compare_exchange_strong(slot, &held, fresh))
                return fresh;
        }
        if (path_at(markers, held).parent == path && path_at(markers, held).name == name)
            return held;
    }
    markers_note_loss(markers, LOSS_NAMES);
    return path;
}

uint16_t markers_join(struct markers *markers, uint16_t outer, uint16_t inner)
{
    if (!outer)
        return inner;
    uint16_t names[MOST_MARKER_DEPTH];
    size_t count = 0;
    for (; inner && count < MOST_MARKER_DEPTH; inner = path_at(markers, inner).parent)
        names[count++] = path_at(markers, inner).name;
    while (count)
        outer = markers_extend(markers, outer, names[--count]);
    return outer;
}

uint16_t lane_claim(struct markers *markers, struct lane_owner owner)
{
    for (uint32_t index = 0; index < MOST_LANES; index++) {
        struct lane *lane = &markers->lanes[index];
        uint32_t status = LANE_FREE, count = markers->lane_count;
        if (lane->status != LANE_FREE ||
            !atomic_compare_exchange_strong(&lane->status, &status, LANE_CLAIMED))
            continue;
        while (count <= index &&
               !atomic_compare_exchange_weak(&markers->lane_count, &count, index + 1))
            continue;
        lane->owner = owner;
        lane->path = lane->lost_depth = 0;
        lane->status = LANE_OPEN;
        markers->lane_claims++;
        return (uint16_t)index;
    }
    markers_note_loss(markers, LOSS_LANES);
    return NO_LANE;
}

uint16_t lane_find(const struct markers *markers, struct lane_owner owner)
{
    for (uint16_t index = 0; index < markers->lane_count && index < MOST_LANES; index++) {
        const struct lane *lane = &markers->lanes[index];
        if (lane->status == LANE_OPEN && lane->owner.scope == owner.scope &&
            lane->owner.pid == owner.pid && lane->owner.tid == owner.tid &&
            lane->owner.stack_start == owner.stack_start)
            return index;
    }
    return NO_LANE;
}

static void note_lost_change(struct markers *markers, struct lane *lane, uint16_t path)
{
    uint16_t depth = (uint16_t)(path_at(markers, path).depth + 1), least = lane->lost_depth;
    if (!least || depth < least)
        lane->lost_depth = depth;
    markers_note_loss(markers, LOSS_CHANGES);
}

void lane_set(struct markers *markers, uint16_t lane, uint16_t path, int64_t ticks)
{
    if (lane >= MOST_LANES)
        return;
    atomic_store_explicit(&markers->lanes[lane].path, path, memory_order_release);
    if (!markers->is_used)
        markers->is_used = true;
    uint64_t position = markers->head;
    do {
        if (position >= markers->limit) {
            note_lost_change(markers, &markers->lanes[lane], path);
            return;
        }
    } while (!atomic_compare_exchange_weak(&markers->head, &position, position + 1));
    struct marker_change *change = &markers->ring[position % MARKER_RING_SIZE];
    change->ticks = ticks;
    change->lane = lane;
    change->path = path;
    atomic_store_explicit(&change->sequence, (uint32_t)position + 1, memory_order_release);
}

void lane_end(struct markers *markers, uint16_t lane)
{
    if (lane >= MOST_LANES)
        return;
    if (markers->lanes[lane].path)
        lane_set(markers, lane, EMPTY_PATH, cpu_ticks());
    markers->lanes[lane].status = LANE_ENDED;
    markers->lane_claims++;
}

uint16_t open_ranges_path(const struct open_ranges *ranges)
{
    return ranges->count - 1 < MOST_MARKER_DEPTH ? ranges->items[ranges->count - 1].path
                                                 : EMPTY_PATH;
}

bool open_ranges_add(struct markers *markers, struct open_ranges *ranges, uint32_t key,
                     uint16_t name)
{
    uint32_t count = ranges->count;
    if (count >= MOST_MARKER_DEPTH) {
        markers_note_loss(markers, LOSS_DEPTH);
        return false;
    }
    uint16_t before = open_ranges_path(ranges), path = markers_extend(markers, before, name);
    ranges->items[count] = (struct open_range){key, name, path};
    ranges->count = count + 1;
    return path != before;
}

bool open_ranges_remove(struct markers *markers, struct open_ranges *ranges, uint32_t key)
{
    uint32_t count = ranges->count, after = count <= MOST_MARKER_DEPTH ? count : 0;
    while (after && ranges->items[after - 1].key != key)
        after--;
    if (!after)
        return false;
    uint16_t before = open_ranges_path(ranges);
    ranges->count = after - 1;
    for (; after < count; after++)
        open_ranges_add(markers, ranges, ranges->items[after].key, ranges->items[after].name);
    return open_ranges_path(ranges) != before;
}
