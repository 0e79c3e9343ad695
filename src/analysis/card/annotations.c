/* What the job said of itself: its phases, and its figures of merit. */
#include <math.h>
#include <string.h>

#include "analysis/card/steps.h"
#include "base/text.h"

#define BROKEN_STEPS 1.75 /* a phase that misses a sample has ended */
enum {
    MOST_PHASES = 2000
};

struct named_phase {
    const char *key; /* pooled */
    span_list spans; /* of all nodes */
};

struct phase_reader {
    struct map names;
    double longest_step;
};

/* A series is nonzero while its phase holds. firn's sensors close it with a sample of 0. */
static void take_phase(struct channel_summary *summary, const struct readings *readings,
                       void *context)
{
    struct phase_reader *reader = context;
    const char *text = series_label(summary->channel.series, "marker");
    text = text ? text : series_label(summary->channel.series, "annotation");
    span_list *spans = &((struct named_phase *)map_add(&reader->names, &text, NULL))->spans;
    struct sample before = summary->last;
    for (size_t i = 0; i < readings->count; i++) {
        double time = readings->times[i];
        /* While its node is silent, a phase goes on if it is still there afterwards. */
        double heard =
            spans_seconds_in(&summary->channel.node->reported, (struct span){before.time, time});
        bool goes_on = before.value != 0 &&
                       (time - before.time <= reader->longest_step ||
                        (heard == 0 && before.value == readings->values[i] &&
                         !channel_was_away(&summary->channel, (struct span){before.time, time})));
        if (goes_on && i > 0)
            spans->items[spans->count - 1].last = time;
        else
            *array_push(spans) = (struct span){goes_on ? before.time : time, time};
        before = (struct sample){time, readings->values[i]};
    }
    summary_add_levels(summary, readings);
}

static int by_start(const void *a_pointer, const void *b_pointer)
{
    const struct annotation *a = a_pointer, *b = b_pointer;
    return a->span.first != b->span.first ? COMPARE(a->span.first, b->span.first)
                                          : strcmp(a->text, b->text);
}

static void add_annotation(struct card *card, struct named_phase *phase)
{
    struct annotation whole = {phase->key, spans_extent(&phase->spans),
                               spans_seconds(&phase->spans)};
    array_each (span, &phase->spans) {
        if (card->phases.count < MOST_PHASES)
            *array_push(&card->phases) =
                (struct annotation){phase->key, *span, span->last - span->first};
    }
    *array_push(&card->annotations) = whole;
}

static struct map find_phases(struct scope *scope)
{
    struct phase_reader reader = {MAP_OF(struct named_phase),
                                  BROKEN_STEPS * fmax(1, scope->interval)};
    summary_list summaries = {0};
    summaries_read(&summaries, scope, "rmsjob_annotations", take_phase, &reader);
    summaries_read(&summaries, scope, "firn_annotation_info", take_phase, &reader);
    map_each (struct named_phase, phase, &reader.names)
        spans_merge(&phase->spans, 0);
    summaries_free(&summaries);
    return reader.names;
}

span_list phase_spans(struct scope *scope, const char *name, text_list *names)
{
    struct map phases = find_phases(scope);
    span_list spans = {0};
    map_each (struct named_phase, phase, &phases) {
        text_list_add(names, phase->key);
        if (text_equal(phase->key, name))
            spans = phase->spans;
        else
            array_free(&phase->spans);
    }
    map_free(&phases);
    return spans;
}

static void read_phases(struct card *card)
{
    const char *only = card->scope->phase;
    struct map phases = find_phases(card->scope);
    map_each (struct named_phase, phase, &phases) {
        if (phase->key && (!only || text_equal(phase->key, only)))
            add_annotation(card, phase);
        array_free(&phase->spans);
    }
    array_sort(&card->annotations, by_start);
    array_sort(&card->phases, by_start);
    map_free(&phases);
}

static void read_merits(struct card *card)
{
    summary_list summaries = {0};
    summaries_read(&summaries, card->scope, "omnistat_fom", NULL, NULL);
    summaries_read(&summaries, card->scope, "firn_figure_of_merit", NULL, NULL);
    array_each (summary, &summaries)
        *array_push(&card->merits) = (struct merit){summary_label(summary, "name"),
                                                    summary_node(summary),
                                                    summary->min,
                                                    summary->max,
                                                    summary->last.value,
                                                    summary->count};
    summaries_free(&summaries);
}

void card_annotations(struct card *card)
{
    read_phases(card);
    read_merits(card);
}
