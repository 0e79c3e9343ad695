/* The shared memory through which a rank's processes mark phases: `firn annotate`, MPI_Pcontrol and
 * NVTX. Each of them writes to a lane, whose state is a path: the names that it has open, outermost
 * first. Every change goes into a ring with the path that results, so the next change makes up for
 * one that was lost. A writer never waits, allocates or makes a system call, and one that is killed
 * half-way holds up nobody. Any process can overwrite this memory, so no index in it is trusted. */
#ifndef FIRN_WIRE_MARKERS_H
#define FIRN_WIRE_MARKERS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Holds the memory's path: a descriptor of the agent, under /proc. */
#define MARKERS_VARIABLE "FIRN_PHASES"
#define MARKERS_NAME "firn-phases-1"

enum {
    MARKER_NAME_BYTES = 256,
    MOST_MARKER_NAMES = 4096,
    MOST_MARKER_PATHS = 8192,
    MOST_MARKER_DEPTH = 64,
    MOST_LANES = 2048,
    MARKER_RING_SIZE = 1 << 17,
    NO_NAME = 0,
    EMPTY_PATH = 0,
    ANNOTATION_LANE = 0, /* the agent claims it for every `firn annotate` of the rank */
    NO_LANE = MOST_LANES,
};

/* Whose samples a lane's phases hold. A sample's phases nest in this order. */
enum marker_scope {
    SCOPE_ANNOTATION, /* the rank's */
    SCOPE_PCONTROL,   /* the rank's */
    SCOPE_PROCESS,
    SCOPE_MAIN_THREAD, /* the process's */
    SCOPE_THREAD,
    SCOPE_COUNT,
};

/* Why the phases of a rank are incomplete. */
enum marker_loss {
    LOSS_CHANGES,
    LOSS_NAMES,
    LOSS_DEPTH,
    LOSS_LANES,
    LOSS_DOMAINS,
    LOSS_NAMESPACE,
    LOSS_STATIC,
    LOSS_MPI_SITES,
    LOSS_COUNT,
};

enum lane_status {
    LANE_FREE,
    LANE_CLAIMED, /* its owner is being filled in */
    LANE_OPEN,
    LANE_ENDED, /* only the agent frees it, once it has read its changes */
};

struct lane_owner {
    uint32_t scope;
    int32_t pid, tid;     /* tid is 0 unless the scope is a thread's */
    uint64_t stack_start; /* as in /proc/PID/stat; an exec changes it */
};

struct lane {
    _Alignas(64) _Atomic uint32_t status;
    _Atomic uint16_t path;
    /* 0, or 1 more than the least depth among the changes that found the ring full. */
    _Atomic uint16_t lost_depth;
    struct lane_owner owner;
};

struct marker_path {
    uint16_t parent, name, depth;
};

struct marker_change {
    int64_t ticks;
    _Atomic uint32_t sequence; /* its position plus 1, once it is whole */
    uint16_t lane, path;
};

/* The ranges that one lane has open, oldest first. Any of them may end first. */
struct open_ranges {
    uint32_t count;
    struct open_range {
        uint32_t key;        /* by which its writer will end it */
        uint16_t name, path; /* the path up to and with this range */
    } items[MOST_MARKER_DEPTH];
};

struct markers {
    _Atomic bool is_used;         /* some lane has had a change */
    _Atomic uint32_t losses;      /* a bit for each marker_loss */
    _Atomic uint32_t lane_claims; /* grows whenever a lane opens or ends */
    _Atomic uint32_t lane_count;  /* no lane from here on has been claimed */
    _Atomic uint32_t name_count, path_count;
    _Atomic uint64_t limit; /* up to which position the agent lets the ring be filled */
    _Alignas(64) _Atomic uint64_t head;

    _Alignas(64) struct open_ranges annotations; /* under a lock on the file */
    struct lane lanes[MOST_LANES];
    /* Hash tables of indices, twice as large as what they index. */
    _Atomic uint16_t name_slots[2 * MOST_MARKER_NAMES], path_slots[2 * MOST_MARKER_PATHS];
    struct marker_path paths[MOST_MARKER_PATHS];
    char names[MOST_MARKER_NAMES][MARKER_NAME_BYTES];
    struct marker_change ring[MARKER_RING_SIZE];
};

void markers_note_loss(struct markers *markers, enum marker_loss loss);

/* Cuts a long text. NO_NAME for NULL and "", and when the table is full. */
uint16_t markers_name(struct markers *markers, const char *text);
/* The path with a name added. The same path if it has that name, or if there is no room. */
uint16_t markers_extend(struct markers *markers, uint16_t path, uint16_t name);
/* The outer path with the inner one's names added. */
uint16_t markers_join(struct markers *markers, uint16_t outer, uint16_t inner);

/* NO_LANE if none is free. The functions below accept that. */
uint16_t lane_claim(struct markers *markers, struct lane_owner owner);
/* The open lane of that owner, or NO_LANE. */
uint16_t lane_find(const struct markers *markers, struct lane_owner owner);
void lane_set(struct markers *markers, uint16_t lane, uint16_t path, int64_t ticks);
/* Closes what it has open, and gives it back. */
void lane_end(struct markers *markers, uint16_t lane);

/* Adding and removing return whether the path has changed. The caller then sets the lane. */
bool open_ranges_add(struct markers *markers, struct open_ranges *ranges, uint32_t key,
                     uint16_t name);
bool open_ranges_remove(struct markers *markers, struct open_ranges *ranges, uint32_t key);
uint16_t open_ranges_path(const struct open_ranges *ranges);

#endif
