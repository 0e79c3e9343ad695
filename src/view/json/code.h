/* The keys of a report's JSON that are about code: hotspots and call trees. */
#ifndef FIRN_VIEW_JSON_CODE_H
#define FIRN_VIEW_JSON_CODE_H

#include "analysis/analysis.h"
#include "format/json.h"

/* `hotspot` may be NULL. */
void hotspot_id_put(json_t *object, const struct hotspot *hotspot);
void hotspots_json_put(json_t *report, const struct analysis *analysis);
void call_trees_json_put(json_t *report, const struct analysis *analysis);

#endif
