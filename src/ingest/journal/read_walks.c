/* The records of walks. */
#include "ingest/journal/reading.h"

static bool add_walk(struct reading *reading, const struct walk_record *record)
{
    const struct walk_facts *facts = &record->facts;
    int64_t location = reading_location(reading, record->module, record->offset);
    if (location == NO_ROW || reading->stream->bucket == NO_ROW ||
        !is_amount(record->spacing_ns | facts->passes | facts->even_passes | facts->instructions |
                   facts->bytes | facts->lost_bytes | facts->denormals))
        return false;
    struct walk_row row = {
        .id = (int64_t)reading->pivot->walks.count,
        .location = location,
        .track = reading_track(reading, record->pid, record->tid),
        .bucket = reading->stream->bucket,
        .phase = reading_phase(reading, record->phase),
        .spacing_ns = record->spacing_ns,
        .facts = *facts,
    };
    *array_push(&reading->pivot->walks) = row;
    return true;
}

static bool add_access(struct reading *reading, const struct access_facts *facts)
{
    if (!reading->pivot->walks.count ||
        !is_amount(facts->site | facts->pattern | facts->address | facts->count |
                   facts->used_bytes | facts->fetched_bytes | facts->is_written | facts->is_atomic |
                   facts->is_awaited))
        return false;
    *array_push(&reading->pivot->accesses) =
        (struct access_row){(int64_t)reading->pivot->walks.count - 1, *facts};
    return true;
}

bool read_walk_record(struct reading *reading, const struct record *record)
{
    if (record->type == RECORD_WALK)
        return add_walk(reading, &record->walk);
    return record->type != RECORD_ACCESS || add_access(reading, &record->access);
}
