/* The shared memory through which the CUDA library posts to the agent. A process claims any free
 * block, fills it with entries and marks it ready. Blocks are unordered, so a process that is
 * stopped or killed half-way holds up nobody. */
#ifndef FIRN_WIRE_GPU_H
#define FIRN_WIRE_GPU_H

#include <stdatomic.h>
#include <stdint.h>

#define GPU_VARIABLE "FIRN_GPU"

enum {
    GPU_BLOCKS = 512,
    GPU_BLOCK_BYTES = 64 << 10,
    GPU_TEXT_BYTES = 16 << 10, /* a longer name is cut */
};

/* Journals hold these numbers. */
enum gpu_entry_kind {
    GPU_ENTRY_NAME,   /* its text is that of `name`, and may come after the entries that use it */
    GPU_ENTRY_DEVICE, /* its text is the UUID, and `name` the model */
    GPU_ENTRY_KERNEL,
    GPU_ENTRY_COPY,
    GPU_ENTRY_CALL,
    GPU_ENTRY_NCCL,
    GPU_ENTRY_KIND_COUNT,
};

/* Its text follows it, padded to a multiple of 8 bytes. */
struct gpu_entry {
    uint16_t kind, text_size;
    uint32_t correlation;
    uint32_t place;           /* the device, or the thread */
    uint32_t stream;          /* of an NCCL call: the size of its communicator */
    int64_t name;             /* a hash of its text */
    int64_t start_ns, end_ns; /* CLOCK_MONOTONIC */
    int64_t bytes;            /* or -1 */
};

static inline uint32_t gpu_entry_bytes(const struct gpu_entry *entry)
{
    return (uint32_t)sizeof *entry + (entry->text_size + 7U) / 8 * 8;
}

struct gpu_block {
    int32_t pid;
    uint32_t size;
    _Alignas(8) char bytes[GPU_BLOCK_BYTES];
};

/* Why a process is not traced, or no longer. */
enum gpu_obstacle {
    GPU_NO_CUPTI,
    GPU_UNKNOWN_CUPTI,
    GPU_CUPTI_REFUSES,
    GPU_OWN_PROFILER,
    GPU_STOOD_BACK, /* this and the rest leave a part of the timeline */
    GPU_PAUSED,
    GPU_UNFINISHED,
    GPU_OBSTACLE_COUNT,
};

struct gpu_mailbox {
    _Atomic uint32_t started, finished; /* processes that trace, and those that have posted all */
    _Atomic uint32_t obstacles;         /* a bit for each */
    _Atomic uint32_t detail;            /* CUPTI's version or its error, for such an obstacle */
    _Atomic int64_t dropped;            /* records, by CUPTI or for lack of a block */
    _Atomic uint8_t states[GPU_BLOCKS]; /* enum slot_state */
    struct gpu_block blocks[GPU_BLOCKS];
};

#endif
