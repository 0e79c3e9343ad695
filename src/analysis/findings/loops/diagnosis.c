/* Turns the verdicts on loops into findings. Loops that one remedy serves make one finding. */
#include <math.h>

#include "analysis/findings/diagnoses.h"
#include "analysis/findings/loops/verdict.h"
#include "base/text.h"
#include "base/units.h"

#define LEAST_LOOP_SHARE 0.003
#define LEAST_NAMED_SHARE 0.05 /* of the largest loop's time */
#define MOST_FAULT_SHARE 0.5
#define LEAST_GAIN_SHARE 0.03
enum {
    MOST_OTHERS_NAMED = 2
};

struct judged_loop {
    const struct hot_loop *loop;
    struct verdict verdict;
    bool is_taken;
};

typedef ARRAY(struct judged_loop) judged_list;

static int by_falling_time(const void *a_pointer, const void *b_pointer)
{
    const struct judged_loop *a = a_pointer, *b = b_pointer;
    int order = COMPARE(a->verdict.only_joins, b->verdict.only_joins);
    order = order ? order : COMPARE(b->loop->seconds, a->loop->seconds);
    return order ? order : COMPARE(a->loop, b->loop);
}

static bool share_remedy(const struct judged_loop *a, const struct judged_loop *b)
{
    bool is_bandwidth = text_equal(a->verdict.cause, "memory-bandwidth");
    return text_equal(a->verdict.cause, b->verdict.cause) &&
           (is_bandwidth || text_equal(a->verdict.advice, b->verdict.advice)) &&
           (a->verdict.is_general || a->loop->hotspot == b->loop->hotspot);
}

struct group {
    struct saving saving;
    double seconds;
    size_t loops;
    ARRAY(const char *) functions;
};

static void add_to_group(struct group *group, const struct pivot *pivot, const char *host,
                         const struct judged_loop *first, struct judged_loop *judged)
{
    const struct hot_loop *loop = judged->loop;
    bool is_new = true;
    array_each (name, &group->functions)
        is_new &= !text_equal(*name, host);
    if (is_new && loop->seconds >= LEAST_NAMED_SHARE * first->loop->seconds)
        *array_push(&group->functions) = host;
    array_each (location, &pivot->locations)
        if (loop_holds(loop, location))
            saving_set(&group->saving, location->id, judged->verdict.saved);
    group->seconds += loop->seconds;
    group->loops++;
    judged->is_taken = true;
}

static void add_others(struct buffer *text, const struct group *group)
{
    size_t count = group->functions.count - 1,
           named = count < MOST_OTHERS_NAMED ? count : MOST_OTHERS_NAMED;
    if (group->loops < 2)
        return;
    buffer_printf(text, ", like %zu more loop%s", group->loops - 1, group->loops > 2 ? "s" : "");
    for (size_t i = 0; i < named; i++)
        buffer_printf(text, "%s`%s`", i ? ", " : " in ", group->functions.items[i + 1]);
    if (count > named)
        buffer_add_text(text, " and elsewhere");
}

static void report_group(const struct results *results, struct diagnosis_output *out,
                         const struct judged_loop *first, struct group *group)
{
    const struct hot_loop *loop = first->loop;
    const struct verdict *verdict = &first->verdict;
    const char *regime = results->roofline->of_hotspot[loop->hotspot->index].placement.regime;
    struct finding finding = {regime && !text_equal(regime, REGIME_IMBALANCE) ? regime : "hotspot",
                              .hotspot = loop->hotspot, .cause = verdict->cause,
                              .place = loop->place};
    const struct call_context *calls = &loop->hotspot->calls;
    bool is_own = !is_runtime(&results->profile->run->pivot, loop->hotspot->function->id);
    if (!is_own)
        finding.place =
            (struct source_place){calls->callers.count && calls->callers.items->function != NO_ROW
                                      ? calls->callers.items->name
                                      : NULL};
    memcpy(finding.evidence, verdict->evidence, sizeof finding.evidence);
    struct buffer text = {0};
    buffer_add_text(&text, loop->row ? "The loop in " : "");
    place_add_text(&text, host_of(out, loop->place));
    if (!is_own && finding.place.function)
        buffer_printf(&text, " under `%s`", finding.place.function);
    buffer_printf(&text, " %s", verdict->what);
    add_others(&text, group);
    buffer_printf(&text, " (%s of the sampled time); %s",
                  show_share(group->seconds / results->profile->totals.weight).text,
                  verdict->advice);
    finding.cost_seconds = wall_cost(results, group->seconds);
    add_saving(out, finding, &text, &group->saving);
}

static void report_remedy(const struct results *results, struct diagnosis_output *out,
                          judged_list *judged, struct judged_loop *first)
{
    const struct pivot *pivot = &results->profile->run->pivot;
    struct group group = {saving_new(pivot)};
    for (struct judged_loop *other = first; other < judged->items + judged->count; other++)
        if (!other->is_taken && share_remedy(first, other))
            add_to_group(&group, pivot, host_of(out, other->loop->place).function, first, other);
    double share = group.seconds / results->profile->totals.weight,
           most = first->verdict.saved.high;
    if (share >= LEAST_FINDING_SHARE && (most <= 0 || share * most >= LEAST_GAIN_SHARE)) {
        report_group(results, out, first, &group);
        array_each (other, judged)
            if (other >= first && share_remedy(first, other))
                out->explained_seconds[other->loop->hotspot->function->id] += other->loop->seconds;
    }
    saving_free(&group.saving);
    array_free(&group.functions);
}

static bool is_called_by(const struct hot_loop *callee, const struct hot_loop *loop)
{
    const struct call_context *calls = &callee->hotspot->calls;
    return loop->bounds && loop->bounds->calls && calls->callers.count &&
           calls->callers.items->function == loop->hotspot->function->id &&
           fabs(loop->instructions - callee->instructions) < 1;
}

static void add_callers(judged_list *judged, const loop_list *loops)
{
    for (size_t i = 0, count = judged->count; i < count; i++) {
        struct judged_loop callee = judged->items[i];
        callee.verdict.what = "calls a short function for each element";
        array_each (loop, loops) {
            bool is_judged = false;
            array_each (other, judged)
                is_judged |= other->loop == loop;
            if (callee.verdict.spares_caller && !is_judged && is_called_by(callee.loop, loop))
                *array_push(judged) = (struct judged_loop){loop, callee.verdict};
        }
    }
}

/* The timer charges page faults to the loop that fills fresh memory, whose code is not to blame. */
static bool mostly_faults(const struct results *results, const struct hot_loop *loop)
{
    double seconds = 0;
    array_each (sample, &results->states->of_kind[STATE_IN_KERNEL])
        if (sample->location != NO_ROW &&
            loop_holds(loop, &results->profile->run->pivot.locations.items[sample->location]))
            seconds += sample->amount;
    return seconds > MOST_FAULT_SHARE * loop->seconds;
}

void diagnose_loops(const struct results *results, struct diagnosis_output *out)
{
    const struct profile *profile = results->profile;
    judged_list judged = {0};
    ARRAY(const struct hot_loop *) faulting = {0};
    array_each (loop, results->loops) {
        int64_t function = loop->hotspot->function->id;
        bool is_own = !is_runtime(&profile->run->pivot, function);
        if (out->explained_seconds[function] > 0 ||
            loop->seconds < LEAST_LOOP_SHARE * profile->totals.weight)
            continue;
        struct loop_case subject = loop_case_of(loop, results, out->strings);
        struct verdict verdict = verdict_on(&subject);
        if (!is_own && !text_equal(verdict.cause, "memory-latency"))
            continue; /* of a library's loops, only the data is the user's to change */
        out->contested_seconds += verdict.is_contest ? wall_cost(results, loop->seconds) : 0;
        if (mostly_faults(results, loop))
            *array_push(&faulting) = loop;
        else if (verdict.cause)
            *array_push(&judged) = (struct judged_loop){loop, verdict};
    }
    add_callers(&judged, results->loops);
    array_sort(&judged, by_falling_time);
    array_each (first, &judged)
        if (!first->is_taken && !first->verdict.only_joins)
            report_remedy(results, out, &judged, first);
    array_each (loop, &faulting)
        out->explained_seconds[(*loop)->hotspot->function->id] += (*loop)->seconds;
    array_free(&faulting);
    array_free(&judged);
}
