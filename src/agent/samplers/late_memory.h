/* The application's memory, as a walk reads it: the stack that a sample has copied, and a few other
 * lines, which are read a moment later. Only resident pages are read, so that nothing is faulted
 * in on the application's behalf. Under Yama the agent may read none of those lines. */
#ifndef FIRN_AGENT_SAMPLERS_LATE_MEMORY_H
#define FIRN_AGENT_SAMPLERS_LATE_MEMORY_H

#include "agent/event.h"
#include "symbols/loops/emulator.h"

enum {
    CHUNK_BYTES = 256,
    MOST_CHUNKS = 20,
};

/* Start with the first two members, and the rest zeroed. */
struct late_memory {
    int32_t pid;
    const struct snapshot *snapshot;
    int pagemap_fd; /* 0 until it is needed */
    size_t chunk_count;
    struct chunk {
        uint64_t address;
        bool is_read;
        char bytes[CHUNK_BYTES];
    } chunks[MOST_CHUNKS];
};

struct value late_memory_read(struct late_memory *memory, uint64_t address, int bytes);
/* Whether it is resident, or lies close to memory that was read. */
bool late_memory_is_mapped(struct late_memory *memory, uint64_t address);
void late_memory_close(struct late_memory *memory);

#endif
