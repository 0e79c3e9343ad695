/* The phases of a run, for its summary. */
#ifndef FIRN_VIEW_PHASES_H
#define FIRN_VIEW_PHASES_H

#include "analysis/profile/phases.h"
#include "view/document/document.h"

/* The seconds that a phase needs to be among the `count` longest. */
double least_of_longest(const phase_list *phases, size_t count);
/* The longest ones, each under the phase that it lies within. */
void write_phases(struct document *document, const phase_list *phases);

#endif
