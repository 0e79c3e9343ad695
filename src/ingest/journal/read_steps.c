/* The launches of a script. Each is a phase that holds all that its ranks did, inside the
 * annotation that the script had open. The script's own journal comes first, as that of rank 0. */
#include <inttypes.h>

#include "base/text.h"
#include "ingest/journal/reading.h"

#define LEAST_MISSED_NS 1e8 /* more than it takes to print a version */

static int64_t annotation_at(const struct reading *reading, int64_t time_ns)
{
    int64_t innermost = NO_ROW; /* a phase's row comes after its parent's */
    for (size_t i = 0; i < reading->script_spans; i++) {
        const struct span_row *span = &reading->pivot->spans.items[i];
        if (text_equal(span->kind, SPAN_ANNOTATION) && span->start_ns <= time_ns &&
            time_ns < span->end_ns && span->phase > innermost)
            innermost = span->phase;
    }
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

static void add_span(struct reading *reading, const char *kind, const struct launch_row *launch,
                     int64_t phase)
{
    struct span_row span = {
        .track = reading_track(reading, 0, 0),
        .kind = pool_add(reading->strings, kind),
        .name = reading->pivot->phases.items[phase].name,
        .phase = phase,
        .start_ns = launch->start_ns,
        .end_ns = launch->end_ns,
        .count = 1,
        .inside_ns = launch->end_ns - launch->start_ns,
    };
    *array_push(&reading->pivot->spans) = span;
}

void step_close_stream(struct reading *reading, struct stream *stream)
{
    reading->stream = stream;
    if (!stream->is_launched || stream->root_phase == NO_ROW)
        return;
    struct launch_row *launch = array_push(&reading->pivot->launches);
    *launch = stream->launch;
    launch->rank = stream->key;
    launch->phase = stream->root_phase;
    launch->start_ns = stream->start_ns;
    launch->end_ns = stream->last_ns;
    add_span(reading, SPAN_PHASE, launch, launch->phase);
    /* Rank 0 has the script's own annotations. */
    for (int64_t phase = launch->phase;
         stream->key && (phase = reading->pivot->phases.items[phase].parent) != NO_ROW;)
        add_span(reading, SPAN_ANNOTATION, launch, phase);
}

/* The script is not sampled while a step runs, so a launcher in its stacks was missed. */
void step_note_stack(struct reading *reading, const struct stack_row *stack)
{
    const struct pivot *pivot = reading->pivot;
    if (!text_equal(pivot->metrics.items[stack->metric].unit, "ns"))
        return;
    for (int64_t frame = stack->frame; frame != NO_ROW; frame = pivot->frames.items[frame].parent) {
        int64_t module =
            draft_location_at(reading->draft, pivot->frames.items[frame].location)->key.module;
        if (reading->draft->modules.items[module].is_launcher) {
            reading->missed_ns += (double)stack->weight;
            reading->missed_launcher = path_base(pivot->modules.items[module].path);
            return;
        }
    }
}

void steps_end(struct reading *reading)
{
    check_step(reading);
    if (reading->missed_ns > LEAST_MISSED_NS)
        run_degrade(reading->draft->run, DEGRADED_LAUNCH_MISSED,
                    "the script started `%s` out of firn's sight, so those ranks count for rank 0, "
                    "without their MPI calls",
                    reading->missed_launcher);
}
