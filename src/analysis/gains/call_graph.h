/* Replays a trace on the run's own network: a call ends as long after the last of its partners has
 * come as it did in the run. `firn simulate` models the network too, but takes too long to be run
 * for every finding. */
#ifndef FIRN_ANALYSIS_GAINS_CALL_GRAPH_H
#define FIRN_ANALYSIS_GAINS_CALL_GRAPH_H

#include "run/pivot.h"

/* Borrows the pivot. */
struct call_graph *call_graph_new(const struct pivot *pivot);
void call_graph_free(struct call_graph *graph); /* accepts NULL */
/* By how much earlier the last call begins, if so much goes from the time before each. */
int64_t call_graph_gain_ns(const struct call_graph *graph, const int64_t *saved_ns);

#endif
