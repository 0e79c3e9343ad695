/* Functions that block a thread under frames of many shapes. Each notes its return address. */
#ifndef BLOCKERS_H
#define BLOCKERS_H

#include <stddef.h>
#include <stdint.h>

struct blocker {
    int fd;              /* they read a byte from it */
    uint64_t returns[8]; /* of the functions that are running, the outermost first */
    size_t depth;
    uint64_t before_read; /* an address just before the call of `read` */
};

void block_plainly(struct blocker *blocker);
void block_in_a_switch(struct blocker *blocker);
void block_over_stale_locals(struct blocker *blocker);
void block_after_alloca(struct blocker *blocker);
void block_over_stale_alloca(struct blocker *blocker);
void block_in_recursion(struct blocker *blocker);
void block_realigned(struct blocker *blocker);
void block_beyond_the_copy(struct blocker *blocker);
void block_behind_a_pointer(struct blocker *blocker);

#endif
