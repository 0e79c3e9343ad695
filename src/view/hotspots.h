/* The hotspots of a run and their roofs, for its summary. */
#ifndef FIRN_VIEW_HOTSPOTS_H
#define FIRN_VIEW_HOTSPOTS_H

#include "analysis/analysis.h"
#include "view/document/document.h"

/* The roofs by which the listed hotspots are judged; without any, those of one core. */
void write_used_roofs(struct document *document, const struct analysis *analysis);
void write_hotspots(struct document *document, const struct analysis *analysis);

#endif
