#ifndef FIRN_VIEW_COUNTER_TABLE_H
#define FIRN_VIEW_COUNTER_TABLE_H

#include "analysis/analysis.h"
#include "view/terminal.h"

/* For each event its total, its rate, and the extremes over ranks; then the ratios. */
void counter_table_render(struct terminal *terminal, const struct analysis *analysis);

#endif
