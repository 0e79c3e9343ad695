/* Whether Omnistat's collectors could push their samples as fast as they took them. */
#include "analysis/card/steps.h"
#include "format/number.h"

#define CRITICAL_PUSH_INTERVALS 5
#define SLOWING_RATIO 1.25
#define CRITICAL_SLOWING_RATIO 2

typedef ARRAY(struct sample) push_list;

struct push_reader {
    ARRAY(push_list) by_channel;
    double interval;
};

/* The collector repeats a push's duration until the next. */
static void take_pushes(struct channel_summary *summary, const struct readings *readings,
                        void *context)
{
    struct push_reader *reader = context;
    while (reader->by_channel.count <= summary->channel.number)
        array_push(&reader->by_channel);
    push_list *pushes = &reader->by_channel.items[summary->channel.number];
    for (size_t i = 0; i < readings->count; i++)
        if (!pushes->count || readings->values[i] != pushes->items[pushes->count - 1].value)
            *array_push(pushes) = (struct sample){readings->times[i], readings->values[i]};
    summary_watch(summary, readings, 0, reader->interval);
    summary_add_levels(summary, readings);
}

static void check_trend(struct card *card, const push_list *pushes)
{
    size_t half = pushes->count / 2;
    double first = 0, second = 0;
    for (size_t i = 0; i < pushes->count; i++)
        *(i < half ? &first : &second) += pushes->items[i].value;
    first /= (double)half;
    second /= (double)(pushes->count - half);
    if (pushes->count >= 3 && first > 0 && second > SLOWING_RATIO * first)
        card_indicate(card, (struct indicator){CHECK_PUSH_TREND,
                                               second >= CRITICAL_SLOWING_RATIO * first
                                                   ? SEVERITY_CRITICAL
                                                   : SEVERITY_WARNING,
                                               .value = second, .other = first,
                                               .span = moment(pushes->items[half].time)});
}

void check_pushes(struct card *card)
{
    struct scope *scope = card->scope;
    summary_list summaries = {0};
    struct push_reader reader = {.interval = scope->push_interval};
    summaries_read(&summaries, scope, "omnistat_perf_push_background_seconds", take_pushes,
                   &reader);
    summaries_keep(&summaries, summary_has_levels);
    struct indicator worst = {CHECK_PUSH_EXCEEDED};
    const push_list *longest = NULL;
    double since = INFINITY;
    array_each (summary, &summaries) {
        const push_list *pushes = &reader.by_channel.items[summary->channel.number];
        longest = !longest || pushes->count > longest->count ? pushes : longest;
        worst.other += summary->event_time != 0;
        since = summary->event_time != 0 ? fmin(since, summary->event_time) : since;
        if (number_round(summary->max, 2) > worst.value) {
            worst.value = number_round(summary->max, 2);
            worst.instance = summary_node(summary);
        }
    }
    bool is_critical = 2 * worst.other >= (double)scope->expected_nodes ||
                       worst.value >= CRITICAL_PUSH_INTERVALS * scope->push_interval;
    worst.severity = is_critical ? SEVERITY_CRITICAL : SEVERITY_WARNING;
    worst.span = moment(since);
    if (worst.other > 0)
        card_indicate(card, worst);
    if (longest)
        check_trend(card, longest);
    card->checks[CHECK_PUSH_EXCEEDED].has_data = card->checks[CHECK_PUSH_TREND].has_data = longest;
    array_each (pushes, &reader.by_channel)
        array_free(pushes);
    array_free(&reader.by_channel);
    summaries_free(&summaries);
}
