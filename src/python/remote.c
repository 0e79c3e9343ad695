#include "python/remote.h"

#include <sys/uio.h>

#include "base/map.h"
#include "process/procfs.h"

enum {
    BLOCK_BYTES = 512, /* so none crosses the edge of a page */
    MOST_BLOCKS = 256,
};

struct block {
    uint64_t key; /* its address */
    bool is_used;
};

struct remote {
    pid_t tid;
    struct map blocks; /* in the order of their bytes */
    char bytes[MOST_BLOCKS][BLOCK_BYTES];
};

struct remote *remote_begin(pid_t tid, const block_list *expected)
{
    static struct remote remote;
    if (!remote.tid)
        remote.blocks = MAP_OF(struct block);
    remote.tid = tid;
    map_clear(&remote.blocks);
    if (!expected || !expected->count)
        return &remote;
    struct iovec to = {remote.bytes, expected->count * BLOCK_BYTES}, from[MOST_BLOCKS];
    for (size_t i = 0; i < expected->count; i++)
        from[i] = (struct iovec){(void *)expected->items[i], BLOCK_BYTES};
    ssize_t size = process_vm_readv(tid, &to, 1, from, expected->count, 0);
    for (ssize_t i = 0; i < size / BLOCK_BYTES; i++)
        map_add(&remote.blocks, &expected->items[i], NULL);
    return &remote;
}

void remote_list_used(const struct remote *remote, block_list *used)
{
    used->count = 0;
    map_each (struct block, block, &remote->blocks)
        if (block->is_used)
            *array_push(used) = block->key;
}

/* NULL if it cannot be read, or there is no room for it. */
static const char *block_at(struct remote *remote, uint64_t address)
{
    struct block *block = map_find(&remote->blocks, &address);
    size_t count = remote->blocks.count;
    if (!block && address && count < MOST_BLOCKS &&
        proc_read_memory(remote->tid, address, remote->bytes[count], BLOCK_BYTES))
        block = map_add(&remote->blocks, &address, NULL);
    if (!block)
        return NULL;
    block->is_used = true;
    return remote->bytes[map_index(&remote->blocks, block)];
}

bool remote_read(struct remote *remote, uint64_t address, void *to, size_t size)
{
    size_t within = address % BLOCK_BYTES;
    const char *block = within + size <= BLOCK_BYTES ? block_at(remote, address - within) : NULL;
    if (block)
        memcpy(to, block + within, size);
    return block || proc_read_memory(remote->tid, address, to, size);
}

uint64_t remote_number(struct remote *remote, uint64_t address, size_t size)
{
    uint64_t number = 0;
    return remote_read(remote, address, &number, size) ? number : 0;
}
