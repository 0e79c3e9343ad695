/* Which files a process reads and writes. The kernel counts each thread's calls and bytes exactly,
 * but not by file. They are given to the files whose positions have moved by as much, and the rest
 * to those that samples have met in such a call. */
#ifndef FIRN_PTRACE_TRAFFIC_H
#define FIRN_PTRACE_TRAFFIC_H

#include "base/array.h"
#include "ptrace/calls.h"

struct io_counts {
    int64_t bytes[DIRECTIONS], calls[DIRECTIONS];
};

struct open_file {
    int fd; /* -1 once it is closed, and for a referent that only a sample has met */
    struct referent referent;
    int64_t inode, position;
    int64_t counted;   /* the position up to which bytes are given to it */
    int64_t sought_ns; /* when its position last jumped */
    bool allows[DIRECTIONS];
    struct use {
        double sampled_bytes; /* its samples since the last settling, as relative bytes */
        int64_t size_bytes;   /* of a call, as the last sample had it */
        int64_t equal_sizes;  /* how many samples before it had the same */
        int64_t last_ns;      /* when it was last seen to be used */
        int64_t bytes;        /* given to it in the settling in hand */
        bool moves_position;  /* so the position tells all */
    } uses[DIRECTIONS];
};

/* A zeroed one is new. */
struct traffic {
    ARRAY(struct open_file) files;
    struct io_counts unsettled;
    pid_t tid; /* that last moved bytes */
    int64_t settle_at_ns, scanned_ns;
    int64_t unexplained_ns[DIRECTIONS]; /* since when the unsettled bytes have waited, or 0 */
};

/* Of /proc/PID/task/TID/io. False if it cannot be read. */
bool io_counts_read(int fd, struct io_counts *counts);

void traffic_add(struct traffic *traffic, pid_t tid, const struct io_counts *from,
                 const struct io_counts *to);
void traffic_note_sample(struct traffic *traffic, enum direction direction,
                         const struct state *state, int64_t now_ns);
/* Posts the unsettled bytes by file. They may wait for a later call, unless this is the last. */
void traffic_settle(struct traffic *traffic, pid_t pid, struct paths *paths, int64_t now_ns,
                    bool is_last);
bool traffic_is_due(const struct traffic *traffic, int64_t now_ns);
void traffic_free(struct traffic *traffic);

#endif
