#ifndef FIRN_VIEW_COUNTER_TABLE_H
#define FIRN_VIEW_COUNTER_TABLE_H

#include "analysis/analysis.h"
#include "view/document/document.h"

/* For each event its total, its rate, and the extremes over ranks; then the ratios. */
void write_counter_table(struct document *document, const struct analysis *analysis);

#endif
