#include "analysis/card/channel_summary.h"

#include <string.h>

#define UNKNOWN "unknown"

void summary_add_levels(struct channel_summary *summary, const struct readings *readings)
{
    if (summary->count == 0) {
        summary->first = (struct sample){readings->times[0], readings->values[0]};
        summary->min = summary->max = summary->first.value;
    }
    double shift = summary->first.value;
    double min = summary->min, max = summary->max, sum = summary->sum, squares = summary->squares;
    for (size_t i = 0; i < readings->count; i++) {
        double value = readings->values[i];
        min = value < min ? value : min;
        max = value > max ? value : max;
        sum += value - shift;
        squares += (value - shift) * (value - shift);
    }
    summary->min = min;
    summary->max = max;
    summary->sum = sum;
    summary->squares = squares;
    summary->count += (double)readings->count;
    summary->last = (struct sample){readings->times[readings->count - 1],
                                    readings->values[readings->count - 1]};
}

double summary_mean(const struct channel_summary *summary)
{
    return summary->first.value + summary->sum / summary->count;
}

bool summary_has_levels(const struct channel_summary *summary)
{
    return summary->count > 0;
}

void summary_watch(struct channel_summary *summary, const struct readings *readings, double least,
                   double most)
{
    for (size_t i = 0; i < readings->count && summary->event_time == 0; i++)
        if (readings->values[i] < least || readings->values[i] > most)
            summary->event_time = readings->times[i];
}

struct reader {
    summary_list *summaries;
    size_t first;
    summary_visitor *visit;
    void *context;
};

static struct channel_summary *summary_of(struct reader *reader, const struct channel *channel)
{
    while (reader->first + channel->number >= reader->summaries->count)
        array_push(reader->summaries);
    return &reader->summaries->items[reader->first + channel->number];
}

static void take(const struct channel *channel, const struct readings *readings, void *context)
{
    struct reader *reader = context;
    struct channel_summary *summary = summary_of(reader, channel);
    summary->channel = (struct channel){channel->number,
                                        channel->series,
                                        channel->node,
                                        channel->gpu,
                                        channel->step,
                                        channel->gap,
                                        channel->has_several_series,
                                        channel->heard};
    if (summary->is_left_out)
        return;
    if (reader->visit)
        reader->visit(summary, readings, reader->context);
    else if (readings->starts)
        summary_watch(summary, readings, 0, 0);
    else
        summary_add_levels(summary, readings);
}

static void finish(struct channel *channel, void *reader)
{
    summary_of(reader, channel)->channel = *channel;
    *channel = (struct channel){0};
}

const char *summary_label(const struct channel_summary *summary, const char *name)
{
    const char *value = series_label(summary->channel.series, name);
    return value ? value : UNKNOWN;
}

const char *summary_card(const struct channel_summary *summary)
{
    return summary->channel.gpu ? summary->channel.gpu->name : UNKNOWN;
}

static int by_place(const void *a_pointer, const void *b_pointer)
{
    const struct channel_summary *a = a_pointer, *b = b_pointer;
    int order = a->channel.node == b->channel.node ? 0 : strcmp(summary_node(a), summary_node(b));
    order = order ? order : strcmp(summary_card(a), summary_card(b));
    return order ? order : strcmp(a->channel.series->key, b->channel.series->key);
}

void summaries_sort(summary_list *summaries)
{
    array_sort(summaries, by_place);
}

void summaries_keep(summary_list *summaries,
                    bool (*is_wanted)(const struct channel_summary *summary))
{
    size_t kept = 0;
    array_each (summary, summaries) {
        if (is_wanted(summary))
            summaries->items[kept++] = *summary;
        else
            channel_free(&summary->channel);
    }
    summaries->count = kept;
}

static bool is_in(const struct channel_summary *summary)
{
    return summary->channel.node && !summary->is_left_out;
}

void summaries_read(summary_list *summaries, struct scope *scope, const char *metric,
                    summary_visitor *visit, void *context)
{
    struct reader reader = {summaries, summaries->count, visit, context};
    readings_fetch(scope, metric, (struct reading_sink){take, finish, &reader});
    if (summaries->count == reader.first)
        return;
    summaries_keep(summaries, is_in);
    summaries_sort(summaries);
}

void summaries_free(summary_list *summaries)
{
    array_each (summary, summaries)
        channel_free(&summary->channel);
    array_free(summaries);
}
