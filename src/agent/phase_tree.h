/* A rank's phases as a tree. A node stands for a chain of different names, outermost first. */
#ifndef FIRN_AGENT_PHASE_TREE_H
#define FIRN_AGENT_PHASE_TREE_H

#include "wire/journal.h"

enum {
    NO_PHASE = 0, /* the root */
    MOST_PHASE_DEPTH = 64,
    MOST_PHASES = 4096, /* in a rank's journal */
};

/* Borrows the journal. */
struct phase_tree *phase_tree_new(struct journal_writer *journal);
void phase_tree_free(struct phase_tree *tree);

/* The tree's own copy of a name, as valid UTF-8. The functions below take and give only those. */
const char *phase_tree_name(struct phase_tree *tree, const char *text);
/* The node itself if its chain has that name, or if there is no room. */
int32_t phase_child(struct phase_tree *tree, int32_t node, const char *name);
/* Fills in the node's chain, and returns its length. */
size_t phase_names(const struct phase_tree *tree, int32_t node,
                   const char *names[MOST_PHASE_DEPTH]);
/* The node of the first `depth` names of the chain. */
int32_t phase_ancestor(const struct phase_tree *tree, int32_t node, size_t depth);

/* The node's number in the journal, to which it is added at the first call. If the journal has
 * no room for it, the number of its nearest ancestor there. */
int32_t phase_number(struct phase_tree *tree, int32_t node);
/* Whether the node itself has a number. */
bool phase_is_recorded(const struct phase_tree *tree, int32_t node);
/* Whether some phase has found no room. */
bool phase_tree_has_overflowed(const struct phase_tree *tree);

#endif
