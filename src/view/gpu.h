/* A GPU timeline's part of a summary. */
#ifndef FIRN_VIEW_GPU_H
#define FIRN_VIEW_GPU_H

#include "analysis/gpu/report.h"
#include "view/document/document.h"

extern const char *const work_kind_names[WORK_USES];

void write_gpu_split(struct document *document, const struct gpu_report *gpu);
void write_gpu_tables(struct document *document, const struct gpu_report *gpu);

#endif
