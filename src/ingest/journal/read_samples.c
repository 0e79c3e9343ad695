/* The records of the sampler: buckets, samples and stacks. Ranks share the rows of frames. */
#include "base/text.h"
#include "ingest/journal/merge_stacks.h"
#include "ingest/journal/reading.h"

enum {
    SPARE_FRAMES = 16384,
    FRAMES_BETWEEN_MERGES = 49152,
    MOST_METRICS = 256,
    CPU_TIME_ROW = 0,
};

struct frame_key {
    int64_t parent, location;
};

void samples_begin(struct reading *reading)
{
    reading->frames = SET_OF(struct frame_key);
    reading->states = SET_OF(struct state_row); /* with pooled texts, and no id */
    *array_push(&reading->pivot->metrics) =
        (struct metric_row){CPU_TIME_ROW, METRIC_CPU_TIME, "ns"};
}

/* Ranks that measure the same metric share its row. */
static bool add_metric(struct reading *reading, const struct metric_record *record)
{
    struct pivot *pivot = reading->pivot;
    struct metric_row row = {0, pool_add(reading->strings, record->name),
                             pool_add(reading->strings, record->unit)};
    while ((size_t)row.id < pivot->metrics.count &&
           !text_equal(pivot->metrics.items[row.id].name, row.name))
        row.id++;
    if ((size_t)row.id == pivot->metrics.count)
        *array_push(&pivot->metrics) = row;
    *array_push(&reading->stream->metrics) = row.id;
    return pivot->metrics.count <= MOST_METRICS;
}

/* Ranks share the rows of states too. */
static bool add_state(struct reading *reading, const struct state_record *record)
{
    if (!is_amount(record->size_bytes) || !is_amount(record->cpu) ||
        !is_amount(record->allowed_cpus))
        return false;
    struct state_row row = {
        .kind = pool_add(reading->strings, record->kind),
        .call = keep_text(reading, record->call),
        .object = keep_text(reading, record->object),
        .path = keep_text(reading, record->path),
        .size_bytes = record->size_bytes,
        .cpu = record->cpu,
        .allowed_cpus = record->allowed_cpus,
        .is_alone = record->is_alone != 0,
        .holds_lock = record->holds_lock != 0,
    };
    bool added;
    row.id = map_intern(&reading->states, &row, &added);
    if (added)
        *array_push(&reading->pivot->states) = row;
    *array_push(&reading->stream->states) = row.id;
    return true;
}

static bool switch_thread(struct reading *reading, const struct thread_record *thread)
{
    const row_list *metrics = &reading->stream->metrics, *states = &reading->stream->states;
    reading->sampled.track = NO_ROW;
    if ((uint64_t)thread->metric > metrics->count)
        return false;
    reading->sampled.metric = thread->metric ? metrics->items[thread->metric - 1] : CPU_TIME_ROW;
    reading->sampled.track = reading_track(reading, thread->pid, thread->tid);
    reading->sampled.phase = reading_phase(reading, thread->phase);
    reading->sampled.state =
        (uint64_t)thread->state - 1 < states->count ? states->items[thread->state - 1] : NO_ROW;
    return true;
}

/* A merge sorts all rows of stacks, so with many of those it comes less often. */
static void bound_frames(struct reading *reading)
{
    struct pivot *pivot = reading->pivot;
    size_t added = pivot->frames.count - reading->frames_after_merge;
    if (added < FRAMES_BETWEEN_MERGES || added < pivot->stacks.count / 4)
        return;
    merge_rare_stacks(pivot, SPARE_FRAMES);
    reading->frames_after_merge = pivot->frames.count;
    map_clear(&reading->frames);
    array_each (frame, &pivot->frames)
        map_add(&reading->frames, &(struct frame_key){frame->parent, frame->location}, NULL);
}

static bool add_bucket(struct reading *reading, const struct bucket_record *bucket)
{
    if (!is_amount(bucket->start_ns) || !is_amount(bucket->end_ns) ||
        !is_amount(bucket->lost_samples) || !is_amount(bucket->throttled_ns) ||
        !is_amount(bucket->lost_stacks) || !is_amount(bucket->late_samples))
        return false;
    struct bucket_row row = {
        .id = (int64_t)reading->pivot->buckets.count,
        .rank = reading->stream->key,
        .start_ns = reading_time(reading, bucket->start_ns),
        .end_ns = reading_time(reading, bucket->end_ns),
        .lost_samples = bucket->lost_samples,
        .throttled_ns = bucket->throttled_ns,
        .lost_stacks = bucket->lost_stacks,
        .late_samples = bucket->late_samples,
    };
    *array_push(&reading->pivot->buckets) = row;
    reading->stream->bucket = row.id;
    array_each (episode, &reading->stream->open_episodes)
        reading->pivot->episodes.items[*episode].bucket = row.id;
    reading->stream->open_episodes.count = 0;
    switch_thread(reading, &(struct thread_record){0});
    reading->bucket_frames.count = 0;
    bound_frames(reading);
    return true;
}

static bool add_samples(struct reading *reading, const struct samples_record *samples)
{
    int64_t location = reading_location(reading, samples->module, samples->offset);
    if (location == NO_ROW || reading->stream->bucket == NO_ROW ||
        reading->sampled.track == NO_ROW || (uint64_t)samples->count > UINT32_MAX ||
        !is_amount(samples->weight_ns))
        return false;
    if (reading->sampled.metric == CPU_TIME_ROW) {
        draft_location_at(reading->draft, location)->samples += samples->count;
        struct draft_rank *rank = &reading->draft->ranks.items[reading->stream->key];
        rank->samples += (double)samples->count;
        rank->sampled_ns += (double)samples->weight_ns;
    }
    *array_push(&reading->pivot->samples) = (struct sample_row){
        .metric = (int32_t)reading->sampled.metric,
        .track = (int32_t)reading->sampled.track,
        .bucket = (int32_t)reading->stream->bucket,
        .phase = (int32_t)reading->sampled.phase,
        .location = (int32_t)location,
        .state = (int32_t)reading->sampled.state,
        .count = samples->count,
        .weight = samples->weight_ns,
    };
    return true;
}

static bool add_sample_time(struct reading *reading, const struct sample_time_record *record)
{
    int64_t location = reading_location(reading, record->module, record->offset);
    if (location == NO_ROW || !is_amount(record->time_ns))
        return false;
    *array_push(&reading->pivot->sample_times) = (struct sample_time_row){
        reading->stream->key, reading_time(reading, record->time_ns), location};
    return true;
}

static bool add_frame(struct reading *reading, const struct frame_record *frame)
{
    int64_t location = reading_location(reading, frame->module, frame->offset);
    if (location == NO_ROW || (uint64_t)frame->parent > reading->bucket_frames.count)
        return false;
    struct frame_key key = {
        .parent = frame->parent ? reading->bucket_frames.items[frame->parent - 1] : NO_ROW,
        .location = location,
    };
    bool added;
    int64_t row = map_intern(&reading->frames, &key, &added);
    if (added)
        *array_push(&reading->pivot->frames) = (struct frame_row){row, key.parent, key.location};
    *array_push(&reading->bucket_frames) = row;
    return true;
}

static bool add_stacks(struct reading *reading, const struct stacks_record *stacks)
{
    if ((uint64_t)stacks->frame - 1 >= reading->bucket_frames.count || !is_amount(stacks->count) ||
        !is_amount(stacks->weight_ns) || reading->stream->bucket == NO_ROW ||
        reading->sampled.track == NO_ROW)
        return false;
    *array_push(&reading->pivot->stacks) = (struct stack_row){
        .metric = reading->sampled.metric,
        .track = reading->sampled.track,
        .bucket = reading->stream->bucket,
        .phase = reading->sampled.phase,
        .frame = reading->bucket_frames.items[stacks->frame - 1],
        .cut = stacks->cut != 0,
        .count = stacks->count,
        .weight = stacks->weight_ns,
        .state = reading->sampled.state,
    };
    if (reading->stream->is_script)
        step_note_stack(reading, &reading->pivot->stacks.items[reading->pivot->stacks.count - 1]);
    return true;
}

static bool add_interrupt(struct reading *reading, const struct interrupt_record *record)
{
    if (reading->stream->collector == NO_ROW || !is_amount(record->cost_ns))
        return false;
    reading->pivot->collectors.items[reading->stream->collector].interrupt_ns = record->cost_ns;
    return true;
}

bool read_sample_record(struct reading *reading, const struct record *record)
{
    switch (record->type) {
    case RECORD_BUCKET:
        return add_bucket(reading, &record->bucket);
    case RECORD_THREAD:
        return switch_thread(reading, &record->thread);
    case RECORD_METRIC:
        return add_metric(reading, &record->metric);
    case RECORD_STATE:
        return add_state(reading, &record->state);
    case RECORD_SAMPLES:
        return add_samples(reading, &record->samples);
    case RECORD_SAMPLE_TIME:
        return add_sample_time(reading, &record->sample_time);
    case RECORD_FRAME:
        return add_frame(reading, &record->frame);
    case RECORD_STACKS:
        return add_stacks(reading, &record->stacks);
    case RECORD_INTERRUPT:
        return add_interrupt(reading, &record->interrupt);
    default:
        return true;
    }
}
