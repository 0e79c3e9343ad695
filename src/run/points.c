/* A point is stored as its difference from those before it:
 *
 *   tag     a byte, whose parts are below
 *   steps   of the series and of the time, as zigzag varints. Most points have none: a rank reads
 *           all its series at one time, in order.
 *   value   its bits XOR those of the series' last value, less the zero bytes at either end */
#include "run/points.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum {
    TAG_VALUE_BYTES = 0x0f,
    TAG_LOW_ZERO_BYTES = 0x70,
    TAG_LOW_ZERO_SHIFT = 4,
    TAG_HAS_STEPS = 0x80,

    /* A value is moved as a whole word, however few of its bytes count. */
    MAX_POINT_BYTES = 1 + 2 * 10 + sizeof(uint64_t),
    FULL_BLOCK_BYTES = 64 * KIB, /* no point starts after this */
};

struct points_block {
    struct points_block *next;
    size_t size;
    uint8_t bytes[FULL_BLOCK_BYTES + MAX_POINT_BYTES];
};

/* Steps wrap around, so that there is one between any two numbers. */
static uint8_t *put_step(uint8_t *at, int64_t from, int64_t to)
{
    uint64_t step = (uint64_t)to - (uint64_t)from, zigzag = step << 1 ^ -(step >> 63);
    for (; zigzag >= 0x80; zigzag >>= 7)
        *at++ = (uint8_t)(zigzag | 0x80);
    *at++ = (uint8_t)zigzag;
    return at;
}

static inline const uint8_t *take_step(const uint8_t *at, int64_t *number)
{
    uint64_t zigzag = *at & 0x7f;
    for (unsigned shift = 7; *at++ & 0x80; shift += 7)
        zigzag |= (uint64_t)(*at & 0x7f) << shift;
    *number = (int64_t)((uint64_t)*number + (zigzag >> 1 ^ -(zigzag & 1)));
    return at;
}

static int64_t series_after(int64_t series)
{
    return (int64_t)((uint64_t)series + 1);
}

static uint64_t *last_value(struct points_history *history, int64_t series)
{
    return &history->values[(uint64_t)series % POINTS_SERIES_SLOTS];
}

static void add_block(struct points *points)
{
    struct points_block *block = memory_new(1, sizeof *block);
    if (points->last) {
        points->last->next = block;
    } else {
        points->first = block;
        points->history = memory_new(1, sizeof *points->history);
    }
    points->last = block;
}

/* Returns where the next point goes. */
static uint8_t *pack(uint8_t *tag, struct points_history *history, const struct point_row *point)
{
    struct point_row *before = &history->point;
    uint8_t *at = tag + 1;
    bool has_steps =
        point->series != series_after(before->series) || point->time_ns != before->time_ns;
    if (has_steps) {
        at = put_step(at, before->series, point->series);
        at = put_step(at, before->time_ns, point->time_ns);
        before->time_ns = point->time_ns;
    }
    before->series = point->series;

    uint64_t bits, *last = last_value(history, point->series);
    memcpy(&bits, &point->value, sizeof bits);
    uint64_t change = bits ^ *last;
    *last = bits;
    int low_zero_bytes = change ? __builtin_ctzll(change) / 8 : 0;
    int value_bytes = change ? 8 - __builtin_clzll(change) / 8 - low_zero_bytes : 0;
    change >>= 8 * low_zero_bytes;
    memcpy(at, &change, sizeof change);

    *tag = (uint8_t)((has_steps ? TAG_HAS_STEPS : 0) | low_zero_bytes << TAG_LOW_ZERO_SHIFT |
                     value_bytes);
    return at + value_bytes;
}

/* Turns `point` into the one after it, and returns where that one's bytes end. */
static const uint8_t *unpack(const uint8_t *at, struct points_history *history,
                             struct point_row *point)
{
    unsigned tag = *at++, value_bytes = tag & TAG_VALUE_BYTES;
    if (tag & TAG_HAS_STEPS)
        at = take_step(take_step(at, &point->series), &point->time_ns);
    else
        point->series = series_after(point->series);

    uint64_t change, *last = last_value(history, point->series);
    memcpy(&change, at, sizeof change);
    change &= value_bytes ? UINT64_MAX >> (64 - 8 * value_bytes) : 0;
    *last ^= change << 8 * ((tag & TAG_LOW_ZERO_BYTES) >> TAG_LOW_ZERO_SHIFT);
    memcpy(&point->value, last, sizeof point->value);
    return at + value_bytes;
}

void points_append(struct points *points, const struct point_row *rows, size_t count)
{
    for (size_t done = 0; done < count;) {
        if (!points->last || points->last->size > FULL_BLOCK_BYTES)
            add_block(points);
        struct points_block *block = points->last;
        uint8_t *at = block->bytes + block->size;
        while (done < count && at <= block->bytes + FULL_BLOCK_BYTES)
            at = pack(at, points->history, &rows[done++]);
        block->size = (size_t)(at - block->bytes);
    }
    points->count += count;
}

/* Moves on if the block in hand is used up. False after the last. */
static bool find_block(struct points_reader *reader, const struct points *stored)
{
    if (reader->block && reader->offset < reader->block->size)
        return true;
    const struct points_block *next = reader->block ? reader->block->next : stored->first;
    if (!next)
        return false;
    reader->block = next;
    reader->offset = 0;
    return true;
}

static size_t read_stored(struct points_reader *reader, const struct points *stored,
                          struct point_row *rows, size_t room)
{
    struct point_row point = reader->history.point; /* a copy can stay in registers */
    size_t count = 0;
    while (count < room && find_block(reader, stored)) {
        const uint8_t *bytes = reader->block->bytes, *at = bytes + reader->offset,
                      *end = bytes + reader->block->size;
        while (count < room && at < end) {
            at = unpack(at, &reader->history, &point);
            rows[count++] = point;
        }
        reader->offset = (size_t)(at - bytes);
    }
    reader->history.point = point;
    return count;
}

size_t points_read(struct points_reader *reader, struct point_row *rows, size_t room)
{
    struct points_view *view = reader->points->view;
    if (!view)
        return read_stored(reader, reader->points, rows, room);
    if (!reader->block)
        view->rewind(view);
    size_t kept = 0;
    for (size_t count; (count = read_stored(reader, view->source, rows + kept, room - kept));)
        for (struct point_row *row = rows + kept, *end = row + count; row < end; row++)
            if (view->keep(view, row))
                rows[kept++] = *row;
    return kept;
}

static void free_first_block(struct points *points)
{
    struct points_block *block = points->first;
    points->first = block->next;
    free(block);
}

void points_edit(struct points *points, void (*edit)(struct point_row *point, void *context),
                 void *context)
{
    struct points old = *points;
    struct points_reader reader = {&old};
    *points = (struct points){0};
    for (size_t count; (count = points_read(&reader, reader.unpacked, POINTS_AT_ONCE));) {
        for (size_t i = 0; i < count; i++)
            edit(&reader.unpacked[i], context);
        points_append(points, reader.unpacked, count);
        while (old.first != reader.block) /* or the table would be in memory twice */
            free_first_block(&old);
    }
    points_free(&old);
}

void points_free(struct points *points)
{
    while (points->first)
        free_first_block(points);
    free(points->history);
    free(points->view);
    *points = (struct points){0};
}
