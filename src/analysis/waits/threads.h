/* Each thread's wall time: running, waiting for a CPU, or blocked. */
#ifndef FIRN_ANALYSIS_WAITS_THREADS_H
#define FIRN_ANALYSIS_WAITS_THREADS_H

#include "analysis/waits/kinds.h"

/* All in seconds. */
struct thread_time {
    double running, runnable, blocked; /* which add up to its life */
    double useful;                     /* running, but not spinning */
    double alone;                      /* blocked while no thread of its rank ran */
    double in_mpi;                     /* running or blocked */
    double in_collectives;             /* likewise, of gloo or NCCL, once the ranks have joined */
    double in_gpu_driver;              /* likewise */
    double in_setup;       /* likewise, in Python's imports or joining the other ranks */
    bool is_worker;        /* it does a fair part of its rank's work */
    bool is_like_a_worker; /* it was started for code that one runs, and may be starved of work */
};

/* The two threads of a rank that have most to do in a bucket. */
struct busiest {
    int32_t tracks[2];
    double seconds[2]; /* of useful work, with the waiting for a CPU that it took */
};

struct threads {
    struct thread_time *of_track;
    struct busiest *of_bucket;
};

struct threads threads_of(const struct states *states);
void threads_free(struct threads *threads);

static inline bool is_main_thread(const struct track_row *track)
{
    return track->tid == track->pid;
}

/* It is no helper, so the job waits while it does. */
static inline bool thread_is_in_front(const struct threads *threads, const struct track_row *track)
{
    return threads->of_track[track->id].is_worker || is_main_thread(track);
}

static inline double thread_life(const struct thread_time *thread)
{
    return thread->running + thread->runnable + thread->blocked;
}

#endif
