/* Work from hardware events: each event's total, scaled to the whole time, and shared out among
 * functions as its samples fell. */
#ifndef FIRN_ANALYSIS_ROOFLINE_EVENTS_H
#define FIRN_ANALYSIS_ROOFLINE_EVENTS_H

#include "run/quantity.h"
#include "run/run.h"

/* What the events whose work matches the patterns counted in a function; with NO_ROW, in the whole
 * run. */
struct quantity event_count(const struct run *run, const char *kinds, int64_t function,
                            struct pool *strings);

#endif
