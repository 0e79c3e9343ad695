/* The closing summary: one screen, never less frank than the page. */
#ifndef FIRN_VIEW_SUMMARY_H
#define FIRN_VIEW_SUMMARY_H

#include "analysis/analysis.h"
#include "view/document/document.h"

struct document *summary_document(const struct analysis *analysis);
/* Its name, its reason and its remedy. */
struct path describe_degradation(const struct degradation *degradation);

#endif
