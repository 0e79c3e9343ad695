/* Writes spans to the journal, in bounded room: those that repeat within a bucket share a row. */
#ifndef FIRN_AGENT_SPANS_H
#define FIRN_AGENT_SPANS_H

#include "wire/journal.h"

/* Borrows the journal. The first `separate` spans each have a row of their own. */
struct spans *spans_new(struct journal_writer *journal, int64_t separate);
void spans_free(struct spans *spans);
/* The launch, from which the journal counts time. */
void spans_set_origin(struct spans *spans, int64_t origin_ns);

/* Its times are on CLOCK_MONOTONIC, and inside_ns follows from them. Its texts compare by address,
 * and must last until the bucket closes. */
void spans_add(struct spans *spans, struct span_record span);
/* Closes the bucket. */
void spans_write(struct spans *spans);

#endif
