/* The shared memory in which the MPI layer keeps a rank's totals. The agent reads it while the job
 * runs and after the rank's end, however that came: saving needs nothing of MPI. */
#ifndef FIRN_WIRE_MPI_STATS_H
#define FIRN_WIRE_MPI_STATS_H

#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "wire/ticks.h"
#include "wire/trace.h"

/* Holds the memory's path: a descriptor of the agent, under /proc. */
#define MPI_STATS_VARIABLE "FIRN_LEDGER"
#define MPI_STATS_NAME "firn-mpi-stats-1"
/* Directories, joined by colons, in which to look for ADAPTER_PREFIX and the library's soname. */
#define ADAPTERS_VARIABLE "FIRN_MPI_ADAPTERS"
#define ADAPTER_PREFIX "mpi-adapter-"

enum {
    MOST_MPI_OBJECTS = 64,
    MOST_MPI_SITES = 16384,
    MOST_MPI_LINKS = 1 << 17,
    NO_OBJECT = -1,
};

/* A program or library that calls MPI. */
struct mpi_object {
    uint64_t inode;
    int64_t seen_ns; /* CLOCK_MONOTONIC */
    char path[PATH_MAX];
};

/* One function, called from one place in one phase. A call is counted when it begins. */
struct mpi_site {
    int32_t function, object;
    int32_t phase;  /* a path of wire/markers.h */
    int64_t offset; /* in the file, inside the call instruction */
    _Atomic int64_t count, bytes, ticks;
};

/* The part of a site's work that concerns one peer. */
struct mpi_link {
    int32_t site, peer;
    _Atomic int64_t messages, bytes, ticks;
};

struct mpi_stats {
    _Atomic int32_t owner; /* the first process to call MPI */
    _Atomic int32_t threads;
    int32_t world_rank, world_size; /* 0 until an adapter has told them */
    char library[128], problem[384];

    /* When MPI_Init returned and when MPI_Finalize was called, in ticks; 0 until then. */
    _Atomic int64_t opened_at, closed_at;
    /* The time between MPI_Init and MPI_Finalize in which any thread was in MPI. The first thread
     * to enter subtracts the clock and the last to leave adds it, so it is negative in between. */
    _Atomic int64_t busy_ticks, threads_inside;
    /* The latest call: its site, and its start or 0 once it has returned. */
    _Atomic int64_t latest_site, latest_since;

    _Atomic uint32_t object_count, site_count, link_count; /* raised once an entry is whole */
    struct mpi_site sites[MOST_MPI_SITES];
    struct mpi_link links[MOST_MPI_LINKS];
    struct mpi_object objects[MOST_MPI_OBJECTS];

    bool traces; /* set by the agent, before the launch */
    _Atomic bool trace_has_overflowed;
    _Atomic uint64_t trace_head; /* the bytes of whole calls that the layer has written */
    _Alignas(64) _Atomic uint64_t trace_tail; /* the bytes that the agent has taken */
    _Alignas(64) uint8_t trace[TRACE_RING_BYTES];
};

#endif
