/* The key `python` of a report. */
#ifndef FIRN_VIEW_JSON_PYTHON_H
#define FIRN_VIEW_JSON_PYTHON_H

#include "analysis/analysis.h"
#include "format/json.h"

/* Null for a job without Python. */
json_t *python_json(const struct analysis *analysis);

#endif
