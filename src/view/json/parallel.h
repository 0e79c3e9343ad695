/* The parts of the report that concern ranks, MPI, counters and time. */
#ifndef FIRN_VIEW_JSON_PARALLEL_H
#define FIRN_VIEW_JSON_PARALLEL_H

#include "analysis/analysis.h"

/* What names a cost. */
void cost_json_put(json_t *json, const struct analysis *analysis, const struct cost *cost);
/* With `terse`, each rank's quantities are bare values: a page must hold ten thousand ranks. */
void parallel_json_put(json_t *report, const struct analysis *analysis, bool terse);

#endif
