/* Sources deliver the series of one device in any order. So the job's time is fetched in slices,
 * each of which is held whole, and then merged and handed on channel by channel. */
#include "telemetry/readings.h"

#include "base/memory.h"
#include "base/text.h"
#include "telemetry/marks.h"
#include "telemetry/merging.h"
#include "telemetry/stacking.h"

#define LOCAL_SLICE_SAMPLES 1e6
#define SERVER_SLICE_SAMPLES 8e6 /* as each request costs the server a search of its index */
#define GUESSED_SERIES_PER_NODE 8
#define FEWEST_SLICE_STEPS 8
#define MOST_SLICES 1e5
#define MOST_WIDENING 16
enum {
    STEPS_AT_ONCE = 256
};

/* One series, on its way into a channel. */
struct input {
    const struct series *key;
    struct series_place place;
    size_t builder; /* its index in `builders`, plus 1; 0 while it has had no sample */
    double last_time;
    double scale; /* into the metric's unit */
    bool may_be_percent;
    bool awaits_nonzero; /* it may be one of those that always read 0 under MIG */
    bool tells_of_loan;  /* it shows when a GPU of the job was not the job's */
    struct origin origin;
};

/* Some buffered samples of one input. */
struct piece {
    size_t input, count;
    size_t times, values; /* where they are in the store */
    size_t next;          /* the builder's next piece: its index, plus 1 */
};

/* A channel under construction. */
struct builder {
    struct builder_key {
        const struct node *node;
        const struct gpu *gpu;
        const char *parts[MOST_PARTS]; /* pooled */
    } key;
    struct channel channel;
    size_t first_piece, last_piece;
    bool has_bad, is_stacked, is_begun;
    struct merger merger;
    struct counter *counter;
};

struct fetch {
    struct scope *scope;
    const char *metric;
    const struct metric_facts *facts;
    struct reading_sink sink;
    struct map inputs, builders;
    bool watches_margins;
    struct span slice;

    ARRAY(struct piece) pieces;
    size_t stored; /* numbers in the scope's store */
    size_t held;   /* samples among them */

    const struct channel *stepping; /* the channel whose steps are buffered below */
    double starts[STEPS_AT_ONCE], ends[STEPS_AT_ONCE], growths[STEPS_AT_ONCE];
    size_t steps;
};

static struct builder *builder_at(const struct fetch *fetch, const struct input *input)
{
    return (struct builder *)fetch->builders.entries + input->builder - 1;
}

static void join_builder(struct fetch *fetch, struct input *input)
{
    const struct series *series = input->key;
    struct builder_key key = {input->place.node, input->place.gpu};
    for (size_t i = 0; i < MOST_PARTS && fetch->facts->parts[i]; i++)
        key.parts[i] = series_label(series, fetch->facts->parts[i]);
    if (!metric_is_known(fetch->facts))
        key.parts[0] = series->key;
    bool added;
    struct builder *builder = map_add(&fetch->builders, &key, &added);
    input->builder = map_index(&fetch->builders, builder) + 1;
    if (!added)
        return;
    builder->channel = (struct channel){input->builder - 1, series, input->place.node,
                                        input->place.gpu, .heard = NO_SPAN};
    builder->merger = (struct merger){fetch->facts};
    if (input->place.gpu)
        input->place.gpu->is_heard = true;
    if (fetch->facts->kind == KIND_COUNTER && fetch->facts->parts[0])
        stacking_note(input->place.node, series, &fetch->scope->source->strings);
}

static struct input *input_of(struct fetch *fetch, const struct series *series)
{
    bool added;
    struct input *input = map_add(&fetch->inputs, &series, &added);
    if (!added)
        return input;
    const struct synonym *synonym =
        text_equal(series->metric, fetch->metric) ? NULL : metric_synonym(fetch->metric);
    *input = (struct input){
        series,
        scope_place(fetch->scope, series, fetch->facts->is_of_gpu),
        .last_time = -INFINITY,
        .scale = synonym ? synonym->scale : 1,
        .may_be_percent = synonym && synonym->may_be_percent,
        .origin = origin_of(series),
    };
    input->awaits_nonzero = fetch->facts->slicing == SLICES_READ_0 && input->origin.slice;
    struct series_place place = input->place;
    input->tells_of_loan = place.gpu && (place.is_foreign ? series_job(series) != NULL
                                                          : place.held == &place.gpu->held);
    if (fetch->watches_margins && place.gpu && place.held == &place.gpu->held)
        input->place.held = &place.gpu->watched;
    return input;
}

static bool has_value_in(const struct samples *samples, double above, double most)
{
    for (size_t i = 0; i < samples->count; i++)
        if (samples->values[i] > above && samples->values[i] <= most)
            return true;
    return false;
}

/* Copies the values, with NaN for those that cannot be true. Returns whether there are any such. */
static bool validate(const struct metric_facts *facts, const struct samples *samples, double scale,
                     double *values)
{
    double least = facts->least, most = facts->kind == KIND_COUNTER ? INFINITY : facts->most;
    bool has_sentinels = least >= 0, has_bad = false;
    for (size_t i = 0; i < samples->count; i++) {
        double raw = samples->values[i], value = raw * scale;
        bool is_bad = value < least || value > most || (has_sentinels && value_is_sentinel(raw));
        values[i] = is_bad ? NAN : value;
        has_bad |= is_bad;
    }
    return has_bad;
}

static size_t reserve(struct fetch *fetch, size_t count)
{
    struct scope *scope = fetch->scope;
    if ((fetch->stored += count) > scope->store_size) {
        scope->store_size = 2 * fetch->stored;
        scope->store = memory_resize(scope->store, scope->store_size, sizeof *scope->store);
    }
    return fetch->stored - count;
}

/* Neighbouring series mostly have the same times, and then share them. */
static size_t store_times(struct fetch *fetch, const struct samples *samples)
{
    const struct piece *last =
        fetch->pieces.count ? &fetch->pieces.items[fetch->pieces.count - 1] : NULL;
    size_t size = samples->count * sizeof *samples->times;
    if (last && last->count == samples->count &&
        memcmp(fetch->scope->store + last->times, samples->times, size) == 0)
        return last->times;
    size_t at = reserve(fetch, samples->count);
    memcpy(fetch->scope->store + at, samples->times, size);
    return at;
}

static struct readings readings_of(const struct fetch *fetch, const struct piece *piece)
{
    const double *store = fetch->scope->store;
    return (struct readings){store + piece->times, store + piece->values, .count = piece->count};
}

static void hold(struct fetch *fetch, struct input *input, const struct samples *samples)
{
    if (!input->builder)
        join_builder(fetch, input);
    if (input->may_be_percent && has_value_in(samples, 1, 100))
        input->scale = 1;
    struct builder *builder = builder_at(fetch, input);
    struct piece piece = {map_index(&fetch->inputs, input), samples->count,
                          store_times(fetch, samples)};
    piece.values = reserve(fetch, samples->count);
    builder->has_bad |=
        validate(fetch->facts, samples, input->scale, fetch->scope->store + piece.values);
    builder->channel.has_several_series |= input->key != builder->channel.series;
    *array_push(&fetch->pieces) = piece;
    if (builder->last_piece)
        fetch->pieces.items[builder->last_piece - 1].next = fetch->pieces.count;
    else
        builder->first_piece = fetch->pieces.count;
    builder->last_piece = fetch->pieces.count;
    fetch->held += samples->count;
    merger_measure(&builder->merger, samples->times, samples->count);
    builder->channel.heard =
        span_join(builder->channel.heard,
                  (struct span){samples->times[0], samples->times[samples->count - 1]});
}

/* Adds to the GPU's `lent` the times of the samples that lie outside `held`. */
static void note_loan(struct gpu *gpu, const struct samples *samples, const span_list *held,
                      double gap)
{
    span_list spans = {0};
    spans_add_times(&spans, samples->times, samples->count, gap);
    spans_subtract(&spans, held, 0);
    array_each (span, &spans)
        *array_push(&gpu->lent) = *span;
    if (spans.count)
        spans_merge(&gpu->lent, gap);
    array_free(&spans);
}

static void take_samples(const struct samples *all, void *context)
{
    static const span_list never;
    struct fetch *fetch = context;
    struct input *input = input_of(fetch, all->series);
    const struct series_place *place = &input->place;
    struct samples fresh =
        samples_within(all, input->last_time, fetch->slice.first, fetch->slice.last);
    if (!place->node || !fresh.count)
        return;
    input->last_time = fresh.times[fresh.count - 1];
    if (input->tells_of_loan)
        note_loan(place->gpu, &fresh, place->is_foreign ? &never : place->held,
                  scope_gap(fetch->scope, 0));
    input->awaits_nonzero = input->awaits_nonzero && !has_value_in(&fresh, 0, 100);
    if (place->is_foreign || input->awaits_nonzero)
        return;
    for (struct samples part; (part = samples_next_within(&fresh, place->held)).count;)
        hold(fetch, input, &part);
}

static void flush_steps(struct fetch *fetch)
{
    if (fetch->steps)
        fetch->sink.take(
            fetch->stepping,
            &(struct readings){fetch->ends, fetch->growths, fetch->starts, fetch->steps},
            fetch->sink.context);
    fetch->steps = 0;
}

static void take_step(struct span step, double growth, void *context)
{
    struct fetch *fetch = context;
    fetch->starts[fetch->steps] = step.first;
    fetch->ends[fetch->steps] = step.last;
    fetch->growths[fetch->steps] = growth;
    if (++fetch->steps == STEPS_AT_ONCE)
        flush_steps(fetch);
}

bool channel_was_away(const struct channel *channel, struct span step)
{
    const span_list *held = &channel->node->held;
    if (held->count > 1 && spans_seconds_in(held, step) < span_seconds(step))
        return true;
    return span_seconds(step) > channel->gap && channel->gpu &&
           spans_seconds_in(&channel->gpu->lent, step) > span_seconds(step) / 2;
}

static void hand_on_growth(struct fetch *fetch, struct builder *builder,
                           const struct readings *readings)
{
    struct step_sink steps = {take_step, fetch};
    const struct channel *channel = fetch->stepping = &builder->channel;
    bool may_be_away = channel->node->held.count > 1 || (channel->gpu && channel->gpu->lent.count);
    double before = spans_extent(&channel->covered).last;
    builder->counter->longest_estimate = channel->gap;
    for (size_t i = 0; i < readings->count; i++) {
        if (may_be_away && channel_was_away(channel, (struct span){before, readings->times[i]}))
            counter_pause(builder->counter, steps);
        counter_add(builder->counter, readings->times[i], readings->values[i], steps);
        before = readings->times[i];
    }
    flush_steps(fetch);
}

static void hand_on(struct fetch *fetch, struct builder *builder, const struct readings *readings)
{
    builder->channel.step = builder->merger.step;
    builder->channel.gap = scope_gap(fetch->scope, builder->merger.step);
    if (!readings->count)
        return;
    if (builder->counter)
        hand_on_growth(fetch, builder, readings);
    else
        fetch->sink.take(&builder->channel, readings, fetch->sink.context);
    spans_add_times(&builder->channel.covered, readings->times, readings->count,
                    builder->channel.gap);
}

#define each_piece(piece, fetch, builder)                                                       \
    for (const struct piece *piece = &(fetch)->pieces.items[(builder)->first_piece - 1]; piece; \
         (piece) = (piece)->next ? &(fetch)->pieces.items[(piece)->next - 1] : NULL)

static void hand_on_pieces(struct fetch *fetch, struct builder *builder)
{
    each_piece (piece, fetch, builder) {
        struct readings held = readings_of(fetch, piece);
        hand_on(fetch, builder, &held);
    }
}

static int by_input(const void *a_pointer, const void *b_pointer)
{
    const struct piece *a = *(const struct piece *const *)a_pointer,
                       *b = *(const struct piece *const *)b_pointer;
    return a->input != b->input ? COMPARE(a->input, b->input) : COMPARE(a, b);
}

/* Each input's pieces are joined into one run first, so that the merger has few to look at. */
static void merge_and_hand_on(struct fetch *fetch, struct builder *builder)
{
    const struct input *inputs = fetch->inputs.entries;
    ARRAY(const struct piece *) pieces = {0};
    ARRAY(struct run_of_samples) runs = {0};
    size_t count = 0, done = 0;
    each_piece (piece, fetch, builder) {
        *array_push(&pieces) = piece;
        count += piece->count;
    }
    array_sort(&pieces, by_input);
    double *times = memory_resize(NULL, 4 * count, sizeof *times), *values = times + count,
           *merged_times = values + count, *merged_values = merged_times + count;
    array_each (piece, &pieces) {
        struct readings held = readings_of(fetch, *piece);
        if (piece == pieces.items || piece[-1]->input != (*piece)->input)
            *array_push(&runs) = (struct run_of_samples){times + done, values + done, 0,
                                                         &inputs[(*piece)->input].origin};
        memcpy(times + done, held.times, held.count * sizeof *times);
        memcpy(values + done, held.values, held.count * sizeof *values);
        runs.items[runs.count - 1].count += held.count;
        done += held.count;
    }
    count = merger_merge(&builder->merger, runs.items, runs.count, merged_times, merged_values,
                         &builder->channel.dropped);
    hand_on(fetch, builder, &(struct readings){merged_times, merged_values, .count = count});
    array_free(&pieces);
    array_free(&runs);
    free(times);
}

/* Called after the channel's first slice, when the other devices of its node are known. */
static void begin_builder(const struct fetch *fetch, struct builder *builder)
{
    builder->is_begun = true;
    if (fetch->facts->kind != KIND_COUNTER)
        return;
    builder->is_stacked =
        fetch->facts->parts[0] && stacking_repeats(builder->channel.node, builder->channel.series);
    if (builder->is_stacked)
        return;
    builder->counter = memory_new(1, sizeof *builder->counter);
    builder->counter->nature = fetch->facts->counter;
    builder->counter->nature.may_be_sum &= !builder->key.parts[0];
}

static void hand_on_slice(struct fetch *fetch)
{
    map_each (struct builder, builder, &fetch->builders) {
        if (!builder->is_begun)
            begin_builder(fetch, builder);
        if (builder->first_piece && !builder->is_stacked) {
            if (builder->has_bad || builder->channel.has_several_series)
                merge_and_hand_on(fetch, builder);
            else
                hand_on_pieces(fetch, builder);
        }
        builder->first_piece = builder->last_piece = 0;
    }
    fetch->pieces.count = fetch->stored = fetch->held = 0;
}

static void fetch_slices(struct fetch *fetch)
{
    const struct scope *scope = fetch->scope;
    const struct synonym *synonym = metric_synonym(fetch->metric);
    double step = fmax(scope->interval > 0 ? scope->interval : 1,
                       (scope->end - scope->start) / MOST_SLICES / FEWEST_SLICE_STEPS);
    double series = (double)scope->fleet.nodes.count *
                    fmax(GUESSED_SERIES_PER_NODE, fetch->facts->series_per_node);
    double samples = source_is_server(scope->source) ? SERVER_SLICE_SAMPLES : LOCAL_SLICE_SAMPLES;
    double guess = step * fmax(FEWEST_SLICE_STEPS, samples / series), width = guess;
    double margin = fetch->watches_margins ? scope->margin : 0, end = scope->end + margin;
    for (double from = scope->start - margin; from <= end && !scope->source->failure;) {
        fetch->slice = (struct span){from, fmin(end, from + width)};
        struct series_query query = scope_query(scope, fetch->metric, fetch->slice);
        source_fetch(scope->source, &query, (struct sample_sink){take_samples, fetch});
        if (synonym) {
            query.metric = synonym->name;
            source_fetch(scope->source, &query, (struct sample_sink){take_samples, fetch});
        }
        width = fmin(MOST_WIDENING * guess, width * samples / (double)(fetch->held + 1));
        width = fmax(width, FEWEST_SLICE_STEPS * step);
        hand_on_slice(fetch);
        from = nextafter(fetch->slice.last, INFINITY);
        if (scope->source->progress)
            scope->source->progress(fetch->metric, (fetch->slice.last - scope->start + 1) /
                                                       (end - scope->start + 1));
    }
}

static void finish_builder(struct fetch *fetch, struct builder *builder)
{
    struct channel *channel = &builder->channel;
    if (builder->counter) {
        fetch->stepping = channel;
        counter_pause(builder->counter, (struct step_sink){take_step, fetch});
        counter_total_extend(&builder->counter->total, channel->heard, channel->gap);
        flush_steps(fetch);
        channel->total = builder->counter->total;
        channel->dropped += channel->total.dropped;
        free(builder->counter);
    }
    if (fetch->sink.finish && !builder->is_stacked)
        fetch->sink.finish(channel, fetch->sink.context);
    channel_free(channel);
}

void readings_fetch(struct scope *scope, const char *metric, struct reading_sink sink)
{
    if (!source_offers(scope->source, metric))
        return;
    struct fetch fetch = {
        scope, metric, metric_facts(metric), sink, MAP_OF(struct input), MAP_OF(struct builder)};
    fetch.watches_margins = fetch.facts->kind == KIND_STATE || fetch.facts->counter.is_rare;
    fetch_slices(&fetch);
    map_each (struct builder, builder, &fetch.builders)
        finish_builder(&fetch, builder);
    map_free(&fetch.inputs);
    map_free(&fetch.builders);
    array_free(&fetch.pieces);
}

void channel_free(struct channel *channel)
{
    array_free(&channel->covered);
    array_free(&channel->total.unknown);
}
