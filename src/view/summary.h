/* A run's summary. It can be cut to one screen, and is then still as frank as the page. */
#ifndef FIRN_VIEW_SUMMARY_H
#define FIRN_VIEW_SUMMARY_H

#include "analysis/analysis.h"
#include "view/document/document.h"

struct document *summary_document(const struct analysis *analysis);
/* For the end of a job: it does not repeat the reasons that were announced at the launch. */
struct document *closing_summary_document(const struct analysis *analysis);
/* Its name, its reason and its remedy. */
struct path describe_degradation(const struct degradation *degradation);

#endif
