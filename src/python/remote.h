/* Another process's memory, read in small blocks. A thread stands while its frames are read, so the
 * blocks that the last look at it has needed are fetched in one call. */
#ifndef FIRN_PYTHON_REMOTE_H
#define FIRN_PYTHON_REMOTE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/array.h"

typedef ARRAY(uint64_t) block_list;

/* There is one, and all callers share it. This forgets what it has read, and it now reads through
 * this thread. `expected` may be NULL. */
struct remote *remote_begin(pid_t tid, const block_list *expected);
/* Replaces the list with the blocks that were used since then. */
void remote_list_used(const struct remote *remote, block_list *used);

bool remote_read(struct remote *remote, uint64_t address, void *to, size_t size);
/* A number of 1 to 8 bytes; 0 if it cannot be read. */
uint64_t remote_number(struct remote *remote, uint64_t address, size_t size);

static inline uint64_t remote_word(struct remote *remote, uint64_t address)
{
    return remote_number(remote, address, sizeof(uint64_t));
}

#endif
