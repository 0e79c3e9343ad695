/* A simulated run, for the terminal and as JSON. */
#ifndef FIRN_VIEW_SIMULATION_H
#define FIRN_VIEW_SIMULATION_H

#include "analysis/simulation/simulation.h"
#include "format/json.h"
#include "view/terminal.h"

void simulation_render(struct terminal *terminal, const struct sim_analysis *analysis);
/* The first few of each kind. */
void simulation_render_notes(struct terminal *terminal, const struct run *run);
/* For the page it has the pictures' data too. */
json_t *simulation_json(const struct sim_analysis *analysis, bool for_page);

#endif
