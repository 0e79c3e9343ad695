#include "analysis/card/trace.h"

#include <string.h>

#define UNKNOWN "unknown"

void trace_add_levels(struct trace *trace, const struct readings *readings)
{
    if (trace->count == 0) {
        trace->first = (struct sample){readings->times[0], readings->values[0]};
        trace->min = trace->max = trace->first.value;
    }
    double shift = trace->first.value;
    double min = trace->min, max = trace->max, sum = trace->sum, squares = trace->squares;
    for (size_t i = 0; i < readings->count; i++) {
        double value = readings->values[i];
        min = value < min ? value : min;
        max = value > max ? value : max;
        sum += value - shift;
        squares += (value - shift) * (value - shift);
    }
    trace->min = min;
    trace->max = max;
    trace->sum = sum;
    trace->squares = squares;
    trace->count += (double)readings->count;
    trace->last = (struct sample){readings->times[readings->count - 1],
                                  readings->values[readings->count - 1]};
}

double trace_mean(const struct trace *trace)
{
    return trace->first.value + trace->sum / trace->count;
}

bool trace_has_levels(const struct trace *trace)
{
    return trace->count > 0;
}

void trace_watch(struct trace *trace, const struct readings *readings, double least, double most)
{
    for (size_t i = 0; i < readings->count && trace->event_time == 0; i++)
        if (readings->values[i] < least || readings->values[i] > most)
            trace->event_time = readings->times[i];
}

struct reader {
    trace_list *traces;
    size_t first;
    trace_visitor *visit;
    void *context;
};

static struct trace *trace_of(struct reader *reader, const struct channel *channel)
{
    while (reader->first + channel->number >= reader->traces->count)
        array_push(reader->traces);
    return &reader->traces->items[reader->first + channel->number];
}

static void take(const struct channel *channel, const struct readings *readings, void *context)
{
    struct reader *reader = context;
    struct trace *trace = trace_of(reader, channel);
    trace->channel = (struct channel){channel->number,
                                      channel->series,
                                      channel->node,
                                      channel->gpu,
                                      channel->step,
                                      channel->gap,
                                      channel->has_several_series,
                                      channel->heard};
    if (trace->is_left_out)
        return;
    if (reader->visit)
        reader->visit(trace, readings, reader->context);
    else if (readings->starts)
        trace_watch(trace, readings, 0, 0);
    else
        trace_add_levels(trace, readings);
}

static void finish(struct channel *channel, void *reader)
{
    trace_of(reader, channel)->channel = *channel;
    *channel = (struct channel){0};
}

const char *trace_label(const struct trace *trace, const char *name)
{
    const char *value = series_label(trace->channel.series, name);
    return value ? value : UNKNOWN;
}

const char *trace_card(const struct trace *trace)
{
    return trace->channel.gpu ? trace->channel.gpu->name : UNKNOWN;
}

static int by_place(const void *a_pointer, const void *b_pointer)
{
    const struct trace *a = a_pointer, *b = b_pointer;
    int order = a->channel.node == b->channel.node ? 0 : strcmp(trace_node(a), trace_node(b));
    order = order ? order : strcmp(trace_card(a), trace_card(b));
    return order ? order : strcmp(a->channel.series->key, b->channel.series->key);
}

void traces_sort(trace_list *traces)
{
    array_sort(traces, by_place);
}

void traces_keep(trace_list *traces, bool (*is_wanted)(const struct trace *trace))
{
    size_t kept = 0;
    array_each (trace, traces) {
        if (is_wanted(trace))
            traces->items[kept++] = *trace;
        else
            channel_free(&trace->channel);
    }
    traces->count = kept;
}

static bool is_in(const struct trace *trace)
{
    return trace->channel.node && !trace->is_left_out;
}

void traces_read(trace_list *traces, struct scope *scope, const char *metric, trace_visitor *visit,
                 void *context)
{
    struct reader reader = {traces, traces->count, visit, context};
    readings_fetch(scope, metric, (struct reading_sink){take, finish, &reader});
    if (traces->count == reader.first)
        return;
    traces_keep(traces, is_in);
    traces_sort(traces);
}

void traces_free(trace_list *traces)
{
    array_each (trace, traces)
        channel_free(&trace->channel);
    array_free(traces);
}
