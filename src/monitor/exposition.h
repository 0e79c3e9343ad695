/* Readings in Prometheus's text format. `common` are labels for every series. */
#ifndef FIRN_MONITOR_EXPOSITION_H
#define FIRN_MONITOR_EXPOSITION_H

#include "base/buffer.h"
#include "sensors/readings.h"

/* For a scrape: by metric, with its help and type, and without times. */
void exposition_add_page(struct buffer *out, const struct readings *const *batches, size_t count,
                         const char *common);
/* For a push: with timestamps. Readings that name no job get `job`, a label that may be "". */
void exposition_add_timed(struct buffer *out, const struct readings *batch, const char *common,
                          const char *job);

#endif
