/* Two runs side by side, for the terminal and as JSON. */
#ifndef FIRN_VIEW_COMPARISON_H
#define FIRN_VIEW_COMPARISON_H

#include "analysis/compare/comparison.h"
#include "view/terminal.h"

void comparison_render(struct terminal *terminal, const struct run_comparison *comparison);
/* `regression` may be NULL. */
json_t *comparison_json(const struct run_comparison *comparison, const char *regression);

#endif
