/* The launches of a script. Each is a phase that holds all that its ranks did, inside the
 * annotation that the script had open. The script's own journal comes first, as that of rank 0. */
#include <inttypes.h>

#include "base/text.h"
#include "ingest/journal/reading.h"

static int64_t annotation_at(const struct reading *reading, int64_t time_ns)
{
    const struct pivot *pivot = reading->pivot;
    int64_t innermost = NO_ROW; /* a phase's row comes after its parent's */
    for (const struct span_row *span = pivot->spans.items;
         span < pivot->spans.items + reading->script_spans; span++)
        if (text_equal(span->kind, SPAN_ANNOTATION) && span->start_ns <= time_ns &&
            time_ns < span->end_ns && span->phase > innermost)
            innermost = span->phase;
    return innermost;
}

static void check_step(const struct reading *reading)
{
    const struct step *step = &reading->step;
    if (step->came < step->size && reading->draft->run->manifest.ending.seen)
        run_degrade(reading->draft->run, DEGRADED_COUNTING_INCOMPLETE,
                    "%" PRId64 " of the %" PRId64 " ranks of `%s` left nothing",
                    step->size - step->came, step->size, step->name);
}

void step_add_rank(struct reading *reading, const struct launch_record *launch)
{
    struct step *step = &reading->step;
    const char *name = pool_add(reading->strings, launch->step);
    if (name != step->name) {
        if (!step->name)
            reading->script_spans = reading->pivot->spans.count;
        check_step(reading);
        int64_t age_ns = launch->wall_ns - reading->draft->ranks.items->launch_wall_ns;
        *step = (struct step){
            name, reading_add_phase(reading, annotation_at(reading, age_ns), name), launch->ranks};
    }
    step->came++;
    reading->stream->root_phase = step->phase;
}

void step_close_stream(struct reading *reading, struct stream *stream)
{
    const struct pivot *pivot = reading->pivot;
    reading->stream = stream;
    for (int64_t phase = stream->root_phase; stream->is_launched && phase != NO_ROW;) {
        bool is_step = phase == stream->root_phase;
        struct span_row span = {reading_track(reading, 0, 0),
                                pool_add(reading->strings, is_step ? SPAN_PHASE : SPAN_ANNOTATION),
                                pivot->phases.items[phase].name,
                                phase,
                                stream->start_ns,
                                stream->last_ns,
                                1,
                                stream->last_ns - stream->start_ns};
        *array_push(&reading->pivot->spans) = span;
        phase =
            stream->key ? pivot->phases.items[phase].parent : NO_ROW; /* rank 0 has the script's */
    }
}

void steps_end(struct reading *reading)
{
    check_step(reading);
}
