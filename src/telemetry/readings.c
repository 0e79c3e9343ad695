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
struct strand {
    const struct series *key;
    struct series_place place;
    size_t line; /* its index, plus 1; 0 while it has had no sample */
    double last_time;
    double scale; /* into the metric's unit */
    bool may_be_percent;
    bool awaits_nonzero; /* it may be one of those that always read 0 under MIG */
    bool tells_of_loan;  /* it shows when a GPU of the job was not the job's */
    struct origin origin;
};

/* Some held samples of one strand. */
struct piece {
    size_t strand, count;
    size_t times, values; /* where they are in the store */
    size_t next;          /* of the same line: its index, plus 1 */
};

/* A channel under construction. */
struct line {
    struct line_key {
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
    struct map strands, lines;
    bool watches_margins;
    struct span slice;

    ARRAY(struct piece) pieces;
    size_t stored, held; /* numbers in the store; samples */

    const struct channel *stepping; /* whose steps these are */
    double starts[STEPS_AT_ONCE], ends[STEPS_AT_ONCE], growths[STEPS_AT_ONCE];
    size_t steps;
};

static struct line *line_at(const struct fetch *fetch, const struct strand *strand)
{
    return (struct line *)fetch->lines.entries + strand->line - 1;
}

static void join_line(struct fetch *fetch, struct strand *strand)
{
    const struct series *series = strand->key;
    struct line_key key = {strand->place.node, strand->place.gpu};
    for (size_t i = 0; i < MOST_PARTS && fetch->facts->parts[i]; i++)
        key.parts[i] = series_label(series, fetch->facts->parts[i]);
    if (!metric_is_known(fetch->facts))
        key.parts[0] = series->key;
    bool added;
    struct line *line = map_add(&fetch->lines, &key, &added);
    strand->line = map_index(&fetch->lines, line) + 1;
    if (!added)
        return;
    line->channel = (struct channel){strand->line - 1, series, strand->place.node,
                                     strand->place.gpu, .heard = NO_SPAN};
    line->merger = (struct merger){fetch->facts};
    if (strand->place.gpu)
        strand->place.gpu->is_heard = true;
    if (fetch->facts->kind == KIND_COUNTER && fetch->facts->parts[0])
        stacking_note(strand->place.node, series, &fetch->scope->source->strings);
}

static struct strand *strand_of(struct fetch *fetch, const struct series *series)
{
    bool added;
    struct strand *strand = map_add(&fetch->strands, &series, &added);
    if (!added)
        return strand;
    const struct synonym *synonym =
        text_equal(series->metric, fetch->metric) ? NULL : metric_synonym(fetch->metric);
    *strand = (struct strand){
        series,
        scope_place(fetch->scope, series, fetch->facts->is_of_gpu),
        .last_time = -INFINITY,
        .scale = synonym ? synonym->scale : 1,
        .may_be_percent = synonym && synonym->may_be_percent,
        .origin = origin_of(series),
    };
    strand->awaits_nonzero = fetch->facts->slicing == SLICES_READ_0 && strand->origin.slice;
    struct series_place place = strand->place;
    strand->tells_of_loan = place.gpu && (place.is_foreign ? series_job(series) != NULL
                                                           : place.held == &place.gpu->held);
    if (fetch->watches_margins && place.gpu && place.held == &place.gpu->held)
        strand->place.held = &place.gpu->watched;
    return strand;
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

static void hold(struct fetch *fetch, struct strand *strand, const struct samples *samples)
{
    if (!strand->line)
        join_line(fetch, strand);
    if (strand->may_be_percent && has_value_in(samples, 1, 100))
        strand->scale = 1;
    struct line *line = line_at(fetch, strand);
    struct piece piece = {map_index(&fetch->strands, strand), samples->count,
                          store_times(fetch, samples)};
    piece.values = reserve(fetch, samples->count);
    line->has_bad |=
        validate(fetch->facts, samples, strand->scale, fetch->scope->store + piece.values);
    line->channel.has_several_series |= strand->key != line->channel.series;
    *array_push(&fetch->pieces) = piece;
    *(line->last_piece ? &fetch->pieces.items[line->last_piece - 1].next : &line->first_piece) =
        fetch->pieces.count;
    line->last_piece = fetch->pieces.count;
    fetch->held += samples->count;
    merger_measure(&line->merger, samples->times, samples->count);
    line->channel.heard = span_join(
        line->channel.heard, (struct span){samples->times[0], samples->times[samples->count - 1]});
}

/* The times of the samples that lie outside `held`. */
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
    struct strand *strand = strand_of(fetch, all->series);
    const struct series_place *place = &strand->place;
    struct samples fresh =
        samples_within(all, strand->last_time, fetch->slice.first, fetch->slice.last);
    if (!place->node || !fresh.count)
        return;
    strand->last_time = fresh.times[fresh.count - 1];
    if (strand->tells_of_loan)
        note_loan(place->gpu, &fresh, place->is_foreign ? &never : place->held,
                  scope_gap(fetch->scope, 0));
    strand->awaits_nonzero = strand->awaits_nonzero && !has_value_in(&fresh, 0, 100);
    if (place->is_foreign || strand->awaits_nonzero)
        return;
    for (struct samples part; (part = samples_next_within(&fresh, place->held)).count;)
        hold(fetch, strand, &part);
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

static void count(struct fetch *fetch, struct line *line, const struct readings *readings)
{
    struct step_sink steps = {take_step, fetch};
    const struct channel *channel = fetch->stepping = &line->channel;
    bool may_be_away = channel->node->held.count > 1 || (channel->gpu && channel->gpu->lent.count);
    double before = spans_extent(&channel->covered).last;
    line->counter->longest_estimate = channel->gap;
    for (size_t i = 0; i < readings->count; i++) {
        if (may_be_away && channel_was_away(channel, (struct span){before, readings->times[i]}))
            counter_pause(line->counter, steps);
        counter_add(line->counter, readings->times[i], readings->values[i], steps);
        before = readings->times[i];
    }
    flush_steps(fetch);
}

static void hand_on(struct fetch *fetch, struct line *line, const struct readings *readings)
{
    line->channel.step = line->merger.step;
    line->channel.gap = scope_gap(fetch->scope, line->merger.step);
    if (!readings->count)
        return;
    if (line->counter)
        count(fetch, line, readings);
    else
        fetch->sink.take(&line->channel, readings, fetch->sink.context);
    spans_add_times(&line->channel.covered, readings->times, readings->count, line->channel.gap);
}

#define each_piece(piece, fetch, line)                                                       \
    for (const struct piece *piece = &(fetch)->pieces.items[(line)->first_piece - 1]; piece; \
         (piece) = (piece)->next ? &(fetch)->pieces.items[(piece)->next - 1] : NULL)

static void hand_on_pieces(struct fetch *fetch, struct line *line)
{
    each_piece (piece, fetch, line) {
        struct readings held = readings_of(fetch, piece);
        hand_on(fetch, line, &held);
    }
}

static int by_strand(const void *a_pointer, const void *b_pointer)
{
    const struct piece *a = *(const struct piece *const *)a_pointer,
                       *b = *(const struct piece *const *)b_pointer;
    return a->strand != b->strand ? COMPARE(a->strand, b->strand) : COMPARE(a, b);
}

/* Each strand's pieces are joined into one run first, so that the merger has few to look at. */
static void merge_and_hand_on(struct fetch *fetch, struct line *line)
{
    const struct strand *strands = fetch->strands.entries;
    ARRAY(const struct piece *) pieces = {0};
    ARRAY(struct run_of_samples) runs = {0};
    size_t count = 0, done = 0;
    each_piece (piece, fetch, line) {
        *array_push(&pieces) = piece;
        count += piece->count;
    }
    array_sort(&pieces, by_strand);
    double *times = memory_resize(NULL, 4 * count, sizeof *times), *values = times + count,
           *merged_times = values + count, *merged_values = merged_times + count;
    array_each (piece, &pieces) {
        struct readings held = readings_of(fetch, *piece);
        if (piece == pieces.items || piece[-1]->strand != (*piece)->strand)
            *array_push(&runs) = (struct run_of_samples){times + done, values + done, 0,
                                                         &strands[(*piece)->strand].origin};
        memcpy(times + done, held.times, held.count * sizeof *times);
        memcpy(values + done, held.values, held.count * sizeof *values);
        runs.items[runs.count - 1].count += held.count;
        done += held.count;
    }
    count = merger_merge(&line->merger, runs.items, runs.count, merged_times, merged_values,
                         &line->channel.dropped);
    hand_on(fetch, line, &(struct readings){merged_times, merged_values, .count = count});
    array_free(&pieces);
    array_free(&runs);
    free(times);
}

/* After its first slice, when what else is on its node is known. */
static void begin_line(const struct fetch *fetch, struct line *line)
{
    line->is_begun = true;
    if (fetch->facts->kind != KIND_COUNTER)
        return;
    line->is_stacked =
        fetch->facts->parts[0] && stacking_repeats(line->channel.node, line->channel.series);
    if (line->is_stacked)
        return;
    line->counter = memory_new(1, sizeof *line->counter);
    line->counter->nature = fetch->facts->counter;
    line->counter->nature.may_be_sum &= !line->key.parts[0];
}

static void hand_on_slice(struct fetch *fetch)
{
    map_each (struct line, line, &fetch->lines) {
        if (!line->is_begun)
            begin_line(fetch, line);
        if (line->first_piece && !line->is_stacked)
            (line->has_bad || line->channel.has_several_series ? merge_and_hand_on
                                                               : hand_on_pieces)(fetch, line);
        line->first_piece = line->last_piece = 0;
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
    double samples = scope->source->backend->evaluate ? SERVER_SLICE_SAMPLES : LOCAL_SLICE_SAMPLES;
    double guess = step * fmax(FEWEST_SLICE_STEPS, samples / series), width = guess;
    double margin = fetch->watches_margins ? scope->margin : 0, end = scope->end + margin;
    for (double from = scope->start - margin; from <= end && !scope->source->failure;) {
        fetch->slice = (struct span){from, fmin(end, from + width)};
        struct series_query query = scope_query(scope, fetch->metric, fetch->slice);
        source_fetch(scope->source, &query, (struct sample_sink){take_samples, fetch});
        query.metric = synonym ? synonym->name : "";
        source_fetch(scope->source, &query, (struct sample_sink){take_samples, fetch});
        width = fmin(MOST_WIDENING * guess, width * samples / (double)(fetch->held + 1));
        width = fmax(width, FEWEST_SLICE_STEPS * step);
        hand_on_slice(fetch);
        from = nextafter(fetch->slice.last, INFINITY);
        if (scope->source->progress)
            scope->source->progress(fetch->metric, (fetch->slice.last - scope->start + 1) /
                                                       (end - scope->start + 1));
    }
}

static void finish_line(struct fetch *fetch, struct line *line)
{
    struct channel *channel = &line->channel;
    if (line->counter) {
        fetch->stepping = channel;
        counter_pause(line->counter, (struct step_sink){take_step, fetch});
        counter_total_extend(&line->counter->total, channel->heard, channel->gap);
        flush_steps(fetch);
        channel->total = line->counter->total;
        channel->dropped += channel->total.dropped;
        free(line->counter);
    }
    if (fetch->sink.finish && !line->is_stacked)
        fetch->sink.finish(channel, fetch->sink.context);
    channel_free(channel);
}

void readings_fetch(struct scope *scope, const char *metric, struct reading_sink sink)
{
    if (!source_offers(scope->source, metric))
        return;
    struct fetch fetch = {
        scope, metric, metric_facts(metric), sink, MAP_OF(struct strand), MAP_OF(struct line)};
    fetch.watches_margins = fetch.facts->kind == KIND_STATE || fetch.facts->counter.is_rare;
    fetch_slices(&fetch);
    map_each (struct line, line, &fetch.lines)
        finish_line(&fetch, line);
    map_free(&fetch.strands);
    map_free(&fetch.lines);
    array_free(&fetch.pieces);
}

void channel_free(struct channel *channel)
{
    array_free(&channel->covered);
    array_free(&channel->total.unknown);
}
