/* The parts of a run that its page can be narrowed to: phases, ranks, nodes, and a phase on a rank.
 * Each is analysed as 'firn report --phase NAME --ranks LIST' would, so the page computes nothing.
 */
#ifndef FIRN_VIEW_PARTS_H
#define FIRN_VIEW_PARTS_H

#include "analysis/analysis.h"
#include "format/json.h"

/* An array of {"phase", "ranks", "host", "report"}, where the report is its JSON for the page,
 * gzipped and in base64. The most telling parts come first, and a large run has only those. */
json_t *parts_json(const struct analysis *whole);

#endif
