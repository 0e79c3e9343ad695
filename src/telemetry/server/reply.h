/* Reads a reply of Prometheus's API as it arrives, in constant memory: a matrix of samples, a
 * list of series, or one of metric names. */
#ifndef FIRN_TELEMETRY_SERVER_REPLY_H
#define FIRN_TELEMETRY_SERVER_REPLY_H

#include "format/http.h"
#include "telemetry/source.h"

struct reply_options {
    struct source *source;
    struct sample_sink sink;
    bool keeps_non_finite;
    text_list *names; /* gets the metric names, if the reply lists them */
};

struct reply *reply_new(const struct reply_options *options);
void reply_free(struct reply *reply);
struct http_receiver reply_receiver(struct reply *reply);
size_t reply_sample_count(const struct reply *reply);

#endif
