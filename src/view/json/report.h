/* An analysis as JSON: what `firn report --json` prints, and all that the page knows. */
#ifndef FIRN_VIEW_JSON_REPORT_H
#define FIRN_VIEW_JSON_REPORT_H

#include "analysis/analysis.h"

#define SCHEMA_VERSION 1

json_t *report_json(const struct analysis *analysis);
/* report_json, but terser where the job is large. */
json_t *report_json_for_page(const struct analysis *analysis);

#endif
