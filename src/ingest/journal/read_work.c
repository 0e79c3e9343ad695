/* The records that count FLOPs and bytes: hardware events, and the episodes of --count-flops. */
#include "ingest/journal/reading.h"

enum {
    MOST_WORK_EVENTS = 256
};

/* Ranks that count the same event share its row. */
static bool add_work_event(struct reading *reading, const struct work_event_record *record)
{
    struct pivot *pivot = reading->pivot;
    struct work_event_row row = {
        .name = pool_add(reading->strings, record->name),
        .work = pool_add(reading->strings, record->work),
        .caveat = keep_text(reading, record->caveat),
        .weight = record->weight,
        .period = is_amount(record->period) ? record->period : 0,
    };
    for (; (size_t)row.id < pivot->work_events.count; row.id++) {
        const struct work_event_row *known = &pivot->work_events.items[row.id];
        if (known->name == row.name && known->work == row.work && known->weight == row.weight)
            break;
    }
    if ((size_t)row.id == pivot->work_events.count)
        *array_push(&pivot->work_events) = row;
    *array_push(&reading->stream->work_events) = row.id;
    array_push(&reading->stream->work_totals);
    return pivot->work_events.count <= MOST_WORK_EVENTS;
}

static bool add_work_samples(struct reading *reading, const struct work_samples_record *record)
{
    int64_t location = reading_location(reading, record->module, record->offset);
    if (location == NO_ROW || (uint64_t)record->event >= reading->stream->work_events.count ||
        !is_amount(record->count))
        return false;
    *array_push(&reading->pivot->work_samples) = (struct work_sample_row){
        reading->stream->work_events.items[record->event], location, record->count,
        reading->stream->bucket, reading_phase(reading, record->phase)};
    return true;
}

static void replace_part(int64_t *sum, int64_t old_part, int64_t new_part)
{
    *sum = (int64_t)((uint64_t)*sum - (uint64_t)old_part + (uint64_t)new_part);
}

static bool add_work_total(struct reading *reading, const struct work_total_record *record)
{
    struct stream *stream = reading->stream;
    if ((uint64_t)record->event >= stream->work_events.count)
        return false;
    struct work_event_row *row =
        &reading->pivot->work_events.items[stream->work_events.items[record->event]];
    struct work_total_record *before = &stream->work_totals.items[record->event];
    replace_part(&row->count, before->count, record->count);
    replace_part(&row->running_ns, before->running_ns, record->running_ns);
    replace_part(&row->task_ns, before->task_ns, record->task_ns);
    *before = *record;
    return true;
}

static bool add_episode(struct reading *reading, const struct episode_record *record)
{
    const struct episode_facts *facts = &record->facts;
    int64_t anchor = reading_location(reading, record->anchor_module, record->anchor_offset);
    if ((anchor == NO_ROW) != (record->anchor_module < 0) || !is_amount(facts->duration_ns) ||
        !is_amount(facts->stands_for) || !is_amount(facts->faults) || !is_amount(facts->seen))
        return false;
    int64_t id = (int64_t)reading->pivot->episodes.count;
    *array_push(&reading->pivot->episodes) =
        (struct episode_row){id, anchor, *facts, NO_ROW, reading_phase(reading, record->phase)};
    *array_push(&reading->stream->open_episodes) = id;
    return true;
}

static bool add_counts(struct reading *reading, const struct counts_record *record)
{
    const struct counts *counts = &record->counts;
    int64_t episode = (int64_t)reading->pivot->episodes.count - 1;
    int64_t location = reading_location(reading, record->module, record->offset);
    if (episode < 0 || location == NO_ROW ||
        !is_amount(counts->instructions | counts->flops_double | counts->flops_single |
                   counts->flops_half | counts->bytes | counts->masked_flops | counts->uncounted |
                   counts->added_cycles))
        return false;
    *array_push(&reading->pivot->counts) = (struct count_row){episode, location, *counts};
    return true;
}

bool read_work_record(struct reading *reading, const struct record *record)
{
    switch (record->type) {
    case RECORD_WORK_EVENT:
        return add_work_event(reading, &record->work_event);
    case RECORD_WORK_SAMPLES:
        return add_work_samples(reading, &record->work_samples);
    case RECORD_WORK_TOTAL:
        return add_work_total(reading, &record->work_total);
    case RECORD_EPISODE:
        return add_episode(reading, &record->episode);
    case RECORD_COUNTS:
        return add_counts(reading, &record->counts);
    default:
        return true;
    }
}
