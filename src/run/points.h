/* The rows of the `points` table, packed without loss to about a quarter of their size: a large job
 * has tens of millions. They can be added at the end and read in order. */
#ifndef FIRN_RUN_POINTS_H
#define FIRN_RUN_POINTS_H

#include <stdbool.h>
#include <stddef.h>

#include "run/tables/counters.h"

enum {
    /* More than one node's ranks have. Series that share a slot only pack less well. */
    POINTS_SERIES_SLOTS = 4096,
    POINTS_AT_ONCE = 256, /* unpacked by points_next; one by one takes far longer */
};

/* Zeroed, it is empty. */
struct points {
    size_t count;
    struct points_block *first, *last;
    struct points_history *history;
    struct points_view *view; /* if set, it stands for the blocks, and nothing can be added */
};

/* Some of another table's points, changed as they are read, so that they need no copy. It serves
 * one reader at a time. It begins one allocation, which points_free frees. */
struct points_view {
    const struct points *source; /* not itself a view */
    void (*rewind)(struct points_view *view);
    bool (*keep)(struct points_view *view, struct point_row *point);
};

/* What the next point is compared with. */
struct points_history {
    struct point_row point;
    uint64_t values[POINTS_SERIES_SLOTS]; /* the bits of each series' last value */
};

/* Starts zeroed but for `points`. */
struct points_reader {
    const struct points *points;
    const struct points_block *block;
    size_t offset; /* in the block */
    struct points_history history;
    struct point_row unpacked[POINTS_AT_ONCE];
    size_t unpacked_count, taken;
};

void points_append(struct points *points, const struct point_row *rows, size_t count);
/* Unpacks the next points, and returns how many: fewer than `room` only at the end. */
size_t points_read(struct points_reader *reader, struct point_row *rows, size_t room);
/* Lets `edit` change each point in turn. */
void points_edit(struct points *points, void (*edit)(struct point_row *point, void *context),
                 void *context);
void points_free(struct points *points);

static inline void points_add(struct points *points, struct point_row point)
{
    points_append(points, &point, 1);
}

/* NULL after the last. The point lasts until the next call. Not to be mixed with points_read. */
static inline const struct point_row *points_next(struct points_reader *reader)
{
    if (reader->taken == reader->unpacked_count) {
        reader->unpacked_count = points_read(reader, reader->unpacked, POINTS_AT_ONCE);
        reader->taken = 0;
    }
    return reader->unpacked_count ? &reader->unpacked[reader->taken++] : NULL;
}

/* The outer loop runs once, and only holds the reader. */
#define points_each(point, all)                                              \
    for (struct points_reader point##_reader = {all}; point##_reader.points; \
         point##_reader.points = NULL)                                       \
        for (const struct point_row *point; ((point) = points_next(&point##_reader));)

#endif
