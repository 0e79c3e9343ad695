/* A simulated run, for people and as JSON. */
#ifndef FIRN_VIEW_SIMULATION_H
#define FIRN_VIEW_SIMULATION_H

#include "analysis/simulation/simulation.h"
#include "format/json.h"
#include "view/document/document.h"

struct document *simulation_document(const struct sim_analysis *analysis);
/* The first few of each kind. */
void write_simulation_notes(struct document *document, const struct run *run);
/* For the page it has the pictures' data too. */
json_t *simulation_json(const struct sim_analysis *analysis, bool for_page);

#endif
