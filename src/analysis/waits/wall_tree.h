/* The call tree of wall time: CPU time, and below the calls that block, the waits that count. */
#ifndef FIRN_ANALYSIS_WAITS_WALL_TREE_H
#define FIRN_ANALYSIS_WAITS_WALL_TREE_H

#include "analysis/waits/waits.h"

/* The nodes that stand for waiting have no function, and a name such as "[wait: lock]". It is empty
 * if the states are unknown. Free it with call_tree_free. */
struct call_tree wall_tree_of(const struct states *states, const struct threads *threads,
                              const struct waits *waits);
/* The kind of wait for which a node stands, or NULL. */
const char *wait_of_node(const struct call_node *node);

#endif
