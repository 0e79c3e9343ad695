#include "fuzz.h"

#include "telemetry/server/reply.h"

static void add_up(const struct samples *samples, void *sum)
{
    for (size_t i = 0; i < samples->count; i++)
        *(double *)sum += samples->times[i] + samples->values[i] + samples->series->key[0];
}

FUZZ(data, size)
{
    struct source source = {0};
    struct error err;
    double sum = 0;
    source_init(&source, NULL, "tsdb", "");
    struct reply *reply =
        reply_new(size % 3 ? &(struct reply_options){&source, {add_up, &sum}, size % 2}
                           : &(struct reply_options){&source, .names = &source.metrics});
    struct http_receiver receiver = reply_receiver(reply);
    const char *text = (const char *)data;
    size_t first = size / 3; /* it arrives in parts */
    receiver.begin(receiver.context);
    if (receiver.receive(receiver.context, text, first, &err) == 0 &&
        receiver.receive(receiver.context, text + first, size - first, &err) == 0)
        receiver.end(receiver.context, &err);
    reply_free(reply);
    source_close(&source);
    return 0;
}
