/* Turns the paths of wire/markers.h into nodes of the phase tree. */
#ifndef FIRN_AGENT_PROBES_MARKED_PATHS_H
#define FIRN_AGENT_PROBES_MARKED_PATHS_H

#include "agent/phase_tree.h"
#include "wire/markers.h"

/* Set `markers` and `tree`, and leave the rest zero. */
struct marked_paths {
    const struct markers *markers;
    struct phase_tree *tree;
    uint16_t nodes[MOST_MARKER_PATHS]; /* each plus 1, once it is known */
};

/* NO_PHASE for a path that makes no sense. */
int32_t marked_paths_node(struct marked_paths *paths, uint32_t path);

#endif
