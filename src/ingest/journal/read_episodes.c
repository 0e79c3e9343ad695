/* The records of --count-flops. */
#include "ingest/journal/reading.h"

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

bool read_episode_record(struct reading *reading, const struct record *record)
{
    if (record->type == RECORD_EPISODE)
        return add_episode(reading, &record->episode);
    return record->type != RECORD_COUNTS || add_counts(reading, &record->counts);
}
