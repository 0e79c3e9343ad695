#include "agent/phase_tree.h"

#include <stdlib.h>

#include "base/map.h"
#include "base/memory.h"
#include "base/pool.h"
#include "base/unicode.h"

enum {
    MOST_NODES = 4 * MOST_PHASES /* some are only steps on the way, and never get a number */
};

struct node {
    struct node_key {
        int64_t parent;
        const char *name;
    } key;
    int32_t depth, number;
};

struct phase_tree {
    struct journal_writer *journal;
    struct pool names;
    struct map nodes;
    int32_t numbered;
    bool has_overflowed;
};

struct phase_tree *phase_tree_new(struct journal_writer *journal)
{
    struct phase_tree *tree = memory_new(1, sizeof *tree);
    *tree = (struct phase_tree){journal, .nodes = MAP_OF(struct node)};
    map_add(&tree->nodes, &(struct node_key){0}, NULL);
    return tree;
}

void phase_tree_free(struct phase_tree *tree)
{
    pool_free(&tree->names);
    map_free(&tree->nodes);
    free(tree);
}

static struct node *node_at(const struct phase_tree *tree, int64_t node)
{
    return (struct node *)tree->nodes.entries + node;
}

const char *phase_tree_name(struct phase_tree *tree, const char *text)
{
    struct buffer valid = {0};
    text_add_utf8(&valid, text);
    return pool_take(&tree->names, &valid);
}

int32_t phase_child(struct phase_tree *tree, int32_t node, const char *name)
{
    struct node_key key = {node, name};
    struct node *child = map_find(&tree->nodes, &key);
    if (child)
        return (int32_t)map_index(&tree->nodes, child);
    for (int64_t at = node; at != NO_PHASE; at = node_at(tree, at)->key.parent)
        if (node_at(tree, at)->key.name == name)
            return node;
    int32_t depth = node_at(tree, node)->depth;
    if (depth == MOST_PHASE_DEPTH || tree->nodes.count == MOST_NODES) {
        tree->has_overflowed = true;
        return node;
    }
    child = map_add(&tree->nodes, &key, NULL);
    child->depth = depth + 1;
    return (int32_t)map_index(&tree->nodes, child);
}

size_t phase_names(const struct phase_tree *tree, int32_t node, const char *names[MOST_PHASE_DEPTH])
{
    for (const struct node *at = node_at(tree, node); at->depth; at = node_at(tree, at->key.parent))
        names[at->depth - 1] = at->key.name;
    return (size_t)node_at(tree, node)->depth;
}

int32_t phase_ancestor(const struct phase_tree *tree, int32_t node, size_t depth)
{
    while ((size_t)node_at(tree, node)->depth > depth)
        node = (int32_t)node_at(tree, node)->key.parent;
    return node;
}

int32_t phase_number(struct phase_tree *tree, int32_t node)
{
    struct node *at = node_at(tree, node);
    if (node == NO_PHASE || at->number)
        return at->number;
    int32_t parent = phase_number(tree, (int32_t)at->key.parent);
    if (tree->numbered == MOST_PHASES) {
        tree->has_overflowed = true;
        return parent;
    }
    journal_add(tree->journal,
                &(struct record){.type = RECORD_PHASE, .phase = {parent, at->key.name}});
    return at->number = ++tree->numbered;
}

bool phase_is_recorded(const struct phase_tree *tree, int32_t node)
{
    return node_at(tree, node)->number != 0;
}

bool phase_tree_has_overflowed(const struct phase_tree *tree)
{
    return tree->has_overflowed;
}
