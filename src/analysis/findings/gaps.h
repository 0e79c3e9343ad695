/* "What this report does not say": each gap with its size, and a remedy where there is one. */
#ifndef FIRN_ANALYSIS_FINDINGS_GAPS_H
#define FIRN_ANALYSIS_FINDINGS_GAPS_H

#include "analysis/findings/results.h"

text_list gaps_of(const struct results *results, struct pool *strings);

#endif
