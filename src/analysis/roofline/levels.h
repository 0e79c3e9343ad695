/* Where the bytes of a hotspot come from. */
#ifndef FIRN_ANALYSIS_ROOFLINE_LEVELS_H
#define FIRN_ANALYSIS_ROOFLINE_LEVELS_H

#include "analysis/loops/loops.h"
#include "analysis/roofline/registers.h"
#include "analysis/roofline/roofline.h"

/* These fill in the point's levels. */
void levels_of_loops(struct point *point, const struct work_subject *subject,
                     const loop_list *loops);
/* For a point whose bytes were counted at DRAM. */
void levels_of_counter(struct point *point);

#endif
