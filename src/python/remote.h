/* Another process's memory, read through a few cached blocks. */
#ifndef FIRN_PYTHON_REMOTE_H
#define FIRN_PYTHON_REMOTE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum {
    REMOTE_BLOCK_BYTES = 2048, /* none crosses the edge of a page */
    REMOTE_BLOCKS = 8,
};

struct remote {
    pid_t tid;
    uint64_t addresses[REMOTE_BLOCKS]; /* 0 for a block that is not in use */
    char blocks[REMOTE_BLOCKS][REMOTE_BLOCK_BYTES];
};

/* Forgets all that was read. From now on it reads through this thread. */
void remote_begin(struct remote *remote, pid_t tid);
bool remote_read(struct remote *remote, uint64_t address, void *to, size_t size);
/* A number of 1 to 8 bytes; 0 if it cannot be read. */
uint64_t remote_number(struct remote *remote, uint64_t address, size_t size);

static inline uint64_t remote_word(struct remote *remote, uint64_t address)
{
    return remote_number(remote, address, sizeof(uint64_t));
}

#endif
