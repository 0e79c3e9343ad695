#ifndef FIRN_VIEW_JSON_GPU_H
#define FIRN_VIEW_JSON_GPU_H

#include "analysis/analysis.h"

/* `gpu`, and `cpu_trace` for a trace without a GPU; at most one of them is not null. */
void gpu_json_put(json_t *report, const struct gpu_report *gpu);
/* The page's timeline of streams; null without one. */
json_t *lanes_json(const struct analysis *analysis);

#endif
