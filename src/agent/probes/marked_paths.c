#include "agent/probes/marked_paths.h"

#include "base/file.h"

int32_t marked_paths_node(struct marked_paths *paths, uint32_t path)
{
    if (path == EMPTY_PATH || path >= MOST_MARKER_PATHS)
        return NO_PHASE;
    if (paths->nodes[path])
        return paths->nodes[path] - 1;
    /* A parent is made before its children, so this walk ends whatever the memory holds. */
    struct marker_path steps[MOST_MARKER_DEPTH];
    size_t count = 0;
    for (uint32_t at = path; at != EMPTY_PATH; at = steps[count++].parent) {
        if (count == MOST_MARKER_DEPTH)
            return NO_PHASE;
        steps[count] = paths->markers->paths[at];
        if (steps[count].parent >= at || steps[count].name >= MOST_MARKER_NAMES)
            return NO_PHASE;
    }
    int32_t node = NO_PHASE;
    while (count--) {
        struct path name =
            path_of("%.*s", MARKER_NAME_BYTES - 1, paths->markers->names[steps[count].name]);
        if (*name.text)
            node = phase_child(paths->tree, node, phase_tree_name(paths->tree, name.text));
    }
    paths->nodes[path] = (uint16_t)(node + 1);
    return node;
}
