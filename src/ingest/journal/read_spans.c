/* The records of phases and spans, and the tracks that they and the samples lie on. */
#include "ingest/journal/reading.h"

struct track_key {
    int64_t rank, pid, tid;
};

struct phase_key {
    int64_t parent;
    const char *name; /* pooled */
};

void spans_begin(struct reading *reading)
{
    reading->tracks = SET_OF(struct track_key);
    reading->phases = SET_OF(struct phase_key);
}

int64_t reading_track(struct reading *reading, int64_t pid, int64_t tid)
{
    bool added;
    struct track_key key = {reading->stream->key, pid, tid};
    int64_t id = map_intern(&reading->tracks, &key, &added);
    if (added)
        *array_push(&reading->pivot->tracks) =
            (struct track_row){id, key.rank, pid || tid ? TRACK_THREAD : TRACK_RANK, pid, tid};
    return id;
}

int64_t reading_phase(const struct reading *reading, int64_t phase)
{
    const row_list *rows = &reading->stream->phases;
    return (uint64_t)phase - 1 < rows->count ? rows->items[phase - 1] : reading->stream->root_phase;
}

int64_t reading_add_phase(struct reading *reading, int64_t parent, const char *name)
{
    bool added;
    struct phase_key key = {parent, name};
    int64_t id = map_intern(&reading->phases, &key, &added);
    if (added)
        *array_push(&reading->pivot->phases) = (struct phase_row){id, parent, name};
    return id;
}

static bool add_phase(struct reading *reading, const struct phase_record *record)
{
    int64_t id = reading_add_phase(reading, reading_phase(reading, record->parent),
                                   pool_add(reading->strings, record->name));
    *array_push(&reading->stream->phases) = id;
    return true;
}

static bool add_span(struct reading *reading, const struct span_record *record)
{
    int64_t phase = reading_phase(reading, record->phase);
    phase = phase == reading->stream->root_phase ? NO_ROW : phase; /* it opens none */
    if (!is_amount(record->start_ns) || !is_amount(record->end_ns) || !is_amount(record->count) ||
        !is_amount(record->inside_ns) || (!*record->name && phase == NO_ROW))
        return false;
    struct span_row row = {
        .track = reading_track(reading, record->pid, record->tid),
        .kind = pool_add(reading->strings, record->kind),
        .name = *record->name ? pool_add(reading->strings, record->name)
                              : reading->pivot->phases.items[phase].name,
        .phase = phase,
        .start_ns = reading_time(reading, record->start_ns),
        .end_ns = reading_time(reading, record->end_ns),
        .count = record->count,
        .inside_ns = record->inside_ns,
    };
    *array_push(&reading->pivot->spans) = row;
    return true;
}

bool read_span_record(struct reading *reading, const struct record *record)
{
    if (record->type == RECORD_PHASE)
        return add_phase(reading, &record->phase);
    return record->type != RECORD_SPAN || add_span(reading, &record->span);
}
