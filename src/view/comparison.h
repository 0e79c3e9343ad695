/* Two runs side by side, for people and as JSON. */
#ifndef FIRN_VIEW_COMPARISON_H
#define FIRN_VIEW_COMPARISON_H

#include "analysis/compare/comparison.h"
#include "format/json.h"
#include "view/document/document.h"

struct document *comparison_document(const struct run_comparison *comparison);
/* `regression` may be NULL. */
json_t *comparison_json(const struct run_comparison *comparison, const char *regression);

#endif
