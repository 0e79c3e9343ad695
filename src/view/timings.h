/* The times of collectives and transfers, alike for measured and simulated runs. */
#ifndef FIRN_VIEW_TIMINGS_H
#define FIRN_VIEW_TIMINGS_H

#include "comm/timings.h"
#include "format/json.h"
#include "view/document/document.h"

/* Nothing for an empty list. */
void write_timings(struct document *document, const char *title, const timing_list *timings);
json_t *timings_json(const timing_list *timings);

#endif
