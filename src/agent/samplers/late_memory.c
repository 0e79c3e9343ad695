#include "agent/samplers/late_memory.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "process/procfs.h"

/* By now other calls have used the thread's stack, this far from its pointer. */
#define REUSED_STACK_BYTES 65536
#define NEIGHBOURHOOD_BYTES (UINT64_C(1) << 26)
#define PAGE_IS_PRESENT (UINT64_C(1) << 63)

static bool is_resident(struct late_memory *memory, uint64_t address)
{
    uint64_t entry, page = address / (uint64_t)getpagesize();
    if (!memory->pagemap_fd)
        memory->pagemap_fd =
            open(path_of("/proc/%d/pagemap", memory->pid).text, O_RDONLY | O_CLOEXEC);
    return memory->pagemap_fd > 0 &&
           pread(memory->pagemap_fd, &entry, sizeof entry, (off_t)(page * sizeof entry)) ==
               sizeof entry &&
           entry & PAGE_IS_PRESENT;
}

/* In the same aligned stretch as one that was read. */
static bool lies_near_chunk(const struct late_memory *memory, uint64_t address, uint64_t stretch)
{
    for (size_t i = 0; i < memory->chunk_count; i++)
        if (memory->chunks[i].is_read && memory->chunks[i].address / stretch == address / stretch)
            return true;
    return false;
}

bool late_memory_is_mapped(struct late_memory *memory, uint64_t address)
{
    return lies_near_chunk(memory, address, NEIGHBOURHOOD_BYTES) || is_resident(memory, address);
}

static const struct chunk *chunk_at(struct late_memory *memory, uint64_t address)
{
    for (size_t i = 0; i < memory->chunk_count; i++)
        if (memory->chunks[i].address == address)
            return &memory->chunks[i];
    if (memory->chunk_count == MOST_CHUNKS)
        return NULL;
    struct chunk *chunk = &memory->chunks[memory->chunk_count++];
    bool is_there =
        lies_near_chunk(memory, address, (uint64_t)getpagesize()) || is_resident(memory, address);
    chunk->address = address;
    chunk->is_read = is_there && proc_read_memory(memory->pid, address, chunk->bytes, CHUNK_BYTES);
    return chunk;
}

struct value late_memory_read(struct late_memory *memory, uint64_t address, int bytes)
{
    const struct snapshot *snapshot = memory->snapshot;
    uint64_t depth = address - snapshot->registers[REGISTER_SP], within = address % CHUNK_BYTES;
    struct value value = {0};
    if (depth < snapshot->size && depth + (uint64_t)bytes <= snapshot->size) {
        memcpy(&value.bits, snapshot->stack + depth, (size_t)bytes);
        value.certainty = VALUE_SURE;
        return value;
    }
    bool is_in_frame = depth + REUSED_STACK_BYTES < REUSED_STACK_BYTES + STACK_COPY_BYTES;
    const struct chunk *chunk = is_in_frame || within + (uint64_t)bytes > CHUNK_BYTES
                                    ? NULL
                                    : chunk_at(memory, address - within);
    if (chunk && chunk->is_read) {
        memcpy(&value.bits, chunk->bytes + within, (size_t)bytes);
        value.certainty = VALUE_LATE;
    }
    return value;
}

void late_memory_close(struct late_memory *memory)
{
    if (memory->pagemap_fd > 0)
        close(memory->pagemap_fd);
}
