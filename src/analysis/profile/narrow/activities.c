/* The activities of a GPU timeline. */
#include "analysis/profile/narrow/subjects.h"

#include "base/memory.h"
#include "base/text.h"

static bool is_kept(const struct narrowing *narrowing, struct activity_row *row)
{
    const struct track_row *track = track_of(narrowing->whole, row->track);
    bool is_launched = text_equal(track->kind, TRACK_STREAM) && row->cause != NO_ROW;
    int64_t issue_ns =
        is_launched ? narrowing->whole->activities.items[row->cause].start_ns : row->start_ns;
    return region_takes(narrowing->region, track->rank, issue_ns, &row->start_ns, &row->end_ns);
}

void narrow_activities(struct pivot *into, const struct narrowing *narrowing)
{
    const struct pivot *whole = narrowing->whole;
    int64_t *rows = memory_new(whole->activities.count, sizeof *rows);
    start_anew(&into->activities);
    for (size_t i = 0; i < whole->activities.count; i++) {
        struct activity_row row = whole->activities.items[i];
        rows[i] = is_kept(narrowing, &row) ? (int64_t)into->activities.count : NO_ROW;
        row.cause = row.cause == NO_ROW ? NO_ROW : rows[row.cause];
        if (rows[i] != NO_ROW)
            *array_push(&into->activities) = row;
    }
    start_anew(&into->activity_collectives);
    array_each (told, &whole->activity_collectives) {
        struct activity_collective_row row = *told;
        if ((row.activity = rows[told->activity]) != NO_ROW)
            *array_push(&into->activity_collectives) = row;
    }
    free(rows);
}
