#include "python/remote.h"

#include <string.h>
#include <sys/uio.h>

void remote_begin(struct remote *remote, pid_t tid)
{
    remote->tid = tid;
    memset(remote->addresses, 0, sizeof remote->addresses);
}

static const char *block_at(struct remote *remote, uint64_t address)
{
    size_t slot = address / REMOTE_BLOCK_BYTES % REMOTE_BLOCKS;
    struct iovec to = {remote->blocks[slot], REMOTE_BLOCK_BYTES},
                 from = {(void *)address, REMOTE_BLOCK_BYTES};
    if (address && remote->addresses[slot] != address)
        remote->addresses[slot] =
            process_vm_readv(remote->tid, &to, 1, &from, 1, 0) == REMOTE_BLOCK_BYTES ? address : 0;
    return address && remote->addresses[slot] == address ? remote->blocks[slot] : NULL;
}

bool remote_read(struct remote *remote, uint64_t address, void *to, size_t size)
{
    for (size_t done = 0, part; done < size; done += part) {
        size_t within = (address + done) % REMOTE_BLOCK_BYTES;
        const char *block = block_at(remote, address + done - within);
        if (!block)
            return false;
        part =
            REMOTE_BLOCK_BYTES - within < size - done ? REMOTE_BLOCK_BYTES - within : size - done;
        memcpy((char *)to + done, block + within, part);
    }
    return true;
}

uint64_t remote_number(struct remote *remote, uint64_t address, size_t size)
{
    uint64_t number = 0;
    return remote_read(remote, address, &number, size) ? number : 0;
}
