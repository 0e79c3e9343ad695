/* The report's keys for threads, waits, files, OpenMP and memory. */
#ifndef FIRN_VIEW_JSON_WAITS_H
#define FIRN_VIEW_JSON_WAITS_H

#include "analysis/analysis.h"

/* A terse report, for the page of a large job, lists fewer of each. */
void waits_json_put(json_t *report, const struct analysis *analysis, bool terse);
/* Puts "function", "file" and "line". */
void place_json_put(json_t *json, struct source_place place);

#endif
