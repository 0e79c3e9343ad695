/* The address space of each live process: which module lies where, as of the event in hand. */
#ifndef FIRN_AGENT_SPACES_H
#define FIRN_AGENT_SPACES_H

#include "agent/modules.h"
#include "base/map.h"
#include "wire/episode.h"

struct mapping {
    uint64_t start, end, offset;
    struct module *module;
};

struct space {
    int32_t key;                    /* the process ID */
    ARRAY(struct mapping) mappings; /* sorted, and apart */
    ARRAY(struct piece) pieces;     /* of its counted copy; sorted, and apart */
    bool found_gone;
    uint64_t asked_proc_in_round;
};

struct spaces {
    struct map by_pid;
    int64_t ever_seen;
};

void spaces_init(struct spaces *spaces);
void spaces_free(struct spaces *spaces);
/* Created if new. Valid until the next call. */
struct space *spaces_get(struct spaces *spaces, int32_t pid);
void spaces_fork(struct spaces *spaces, int32_t pid, int32_t parent_pid);
/* Forgets processes that were already gone at the previous call, and marks the modules of the
 * others as mapped. */
void spaces_prune(struct spaces *spaces);
/* How many still run. Appends the names of the first few to `names`. */
int64_t spaces_count_running(const struct spaces *spaces, struct buffer *names);

/* Replaces whatever the mapping overlaps. */
void space_map(struct space *space, struct mapping mapping);
const struct mapping *space_find(const struct space *space, uint64_t address);
/* They must lie side by side. */
void space_add_pieces(struct space *space, const struct piece *pieces, size_t count);
/* NULL outside the counted copy. */
const struct piece *space_find_piece(const struct space *space, uint64_t address);

#endif
