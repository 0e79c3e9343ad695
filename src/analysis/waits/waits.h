/* The waits of a run by kind and line, and how far each holds the job up. */
#ifndef FIRN_ANALYSIS_WAITS_WAITS_H
#define FIRN_ANALYSIS_WAITS_WAITS_H

#include "analysis/waits/neighbours.h"
#include "analysis/waits/openmp.h"

#define WHAT_BARRIER "barrier"
#define WHAT_SPIN_LOCK "spin lock"
#define WHAT_GIL "GIL"
#define WHAT_EVENT_LOOP "event loop"

struct rank_amount {
    int64_t rank;
    double seconds;
};

struct wait {
    struct wait_key {
        struct source_place place;
        const char *what; /* the call, or a few words; may be NULL */
        int64_t kind;     /* an enum wait_kind */
        int64_t part;     /* of the split, an enum time_part */
    } key;
    double seconds;         /* of all threads; for I/O and locks, with the CPU time in the calls */
    double counted_seconds; /* of those, not of a thread that is idle or in the background */
    double small_seconds;   /* of those, in small reads and writes */
    double held_seconds;    /* of wall time, in the rank that it holds up most */
    double shared_seconds;  /* at a lock or a barrier, of the mean thread that takes part */
    int64_t threads;
    bool feeds_loader;   /* it is a part of making batches for a DataLoader */
    double calls, bytes; /* of MPI-IO; else 0 */
    const char *path;    /* of the file with most of its time, or NULL */
    ARRAY(struct rank_amount) held_by_rank;
};

struct waits {
    struct wait *items; /* by falling counted time, and then by falling time */
    size_t count, capacity;
    double *counted_shares;     /* of each blocked sample */
    double blocked[PART_COUNT]; /* the counted seconds in which threads were blocked */
    double locking_seconds;     /* on a CPU, at a lock that another thread holds */
    double *idle_of_track;      /* its blocked seconds that are not counted */
    placed_list lock_holders;   /* what threads do while others wait for a lock of theirs */
};

struct waits waits_of(const struct profile *profile, const struct states *states,
                      const struct threads *threads, const struct neighbours *neighbours,
                      const struct openmp *openmp);
void waits_free(struct waits *waits);

static inline bool wait_is_at_barrier(const struct wait *wait)
{
    return wait->key.kind == WAIT_OTHER && text_equal(wait->key.what, WHAT_BARRIER);
}

static inline bool wait_is_idle(const struct wait *wait)
{
    const double stray_share = 0.1;
    /* Many threads may share one stall, which counts only once. */
    return wait->counted_seconds < stray_share * wait->seconds &&
           wait->held_seconds * (double)wait->threads < stray_share * wait->seconds;
}

#endif
