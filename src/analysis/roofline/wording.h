/* The sentences about a hotspot's loop and its place on the roofline. */
#ifndef FIRN_ANALYSIS_ROOFLINE_WORDING_H
#define FIRN_ANALYSIS_ROOFLINE_WORDING_H

#include "analysis/roofline/points.h"

const char *describe_loop(const struct loop_row *loop, struct pool *strings);
/* `hosts` is the number of nodes on which it ran. */
const char *describe_placement(const struct roofline_point *point, int64_t hosts,
                               struct pool *strings);

#endif
