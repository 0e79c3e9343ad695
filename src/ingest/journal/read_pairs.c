/* The records of pairs of register samples. */
#include "ingest/journal/reading.h"

static struct draft_pair *add_pair(struct reading *reading, const struct pair_head *head,
                                   uint64_t changed_stack)
{
    struct draft_pair pair = {.weight = (double)head->weight / PAIR_UNIT_WEIGHT,
                              .spacing_ns = head->spacing_ns,
                              .bucket = reading->stream->bucket,
                              .phase = NO_ROW,
                              .changed_stack = changed_stack,
                              .first_word = reading->draft->pair_words.count};
    for (int i = 0; i < 2; i++)
        pair.locations[i] =
            reading_location(reading, head->places[i].module, head->places[i].offset);
    if (pair.locations[0] == NO_ROW || pair.locations[1] == NO_ROW || !is_amount(head->weight) ||
        !is_amount(head->spacing_ns))
        return NULL;
    struct draft_pair *added = array_push(&reading->draft->pairs);
    *added = pair;
    return added;
}

static bool add_raw_pair(struct reading *reading, const struct raw_pair_record *record)
{
    struct draft_pair *pair = add_pair(reading, &record->head, record->changed_stack);
    if (!pair)
        return false;
    pair->is_raw = true;
    for (int i = 0; i < 2 * PAIR_REGISTERS; i++)
        *array_push(&reading->draft->pair_words) =
            record->registers[i % PAIR_REGISTERS] ^
            (i < PAIR_REGISTERS ? 0 : record->changes[i % PAIR_REGISTERS]);
    return true;
}

static bool add_progress(struct reading *reading, const struct progress_record *record)
{
    struct draft_pair *pair = add_pair(reading, &record->head, record->changed_stack);
    if (!pair)
        return false;
    pair->phase = reading_phase(reading, record->phase);
    pair->stays_in_loop = record->stays_in_loop != 0;
    pair->changed_registers = record->changed_registers;
    for (int i = 0; i < 2; i++)
        pair->remaining[i] = record->remaining[i] % MAX_AMOUNT;
    for (int number = 0; number < PAIR_REGISTERS; number++)
        *array_push(&reading->draft->pair_words) = record->stack_distances[number];
    return true;
}

static bool add_stream_end(struct draft *draft, const struct stream_end_record *record)
{
    struct draft_pair *pair =
        draft->pairs.count ? &draft->pairs.items[draft->pairs.count - 1] : NULL;
    if (!pair || pair->is_raw)
        return false;
    pair->stream_count++;
    *array_push(&draft->pair_words) = record->first;
    *array_push(&draft->pair_words) = record->first ^ record->change;
    return true;
}

bool read_pair_record(struct reading *reading, const struct record *record)
{
    switch (record->type) {
    case RECORD_RAW_PAIR:
        return add_raw_pair(reading, &record->raw_pair);
    case RECORD_PROGRESS:
        return add_progress(reading, &record->progress);
    case RECORD_STREAM_END:
        return add_stream_end(reading->draft, &record->stream_end);
    default:
        return true;
    }
}
