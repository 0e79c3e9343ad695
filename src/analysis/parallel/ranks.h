/* Each rank's totals. Its useful time is what lies between MPI_Init and MPI_Finalize, outside MPI.
 * MPI-IO is useful, as other I/O is. Without MPI, it is the wall time outside collectives, or the
 * span of a GPU timeline outside its exposed communication. */
#ifndef FIRN_ANALYSIS_PARALLEL_RANKS_H
#define FIRN_ANALYSIS_PARALLEL_RANKS_H

#include "analysis/gpu/report.h"
#include "analysis/profile/accounting.h"
#include "analysis/waits/neighbours.h"

#define NO_RECORD "the rank left nothing"

static inline struct quantity known_if(bool known, const char *name, double value, enum unit unit,
                                       const char *reason)
{
    return known ? quantity_measured(name, value, unit) : quantity_unavailable(name, unit, reason);
}

struct rank_summary {
    const struct rank_row *row;
    bool is_selected, sampled;
    bool is_of_timeline; /* its useful time comes from a GPU timeline */
    struct quantity wall_seconds, cpu_seconds, mpi_seconds, useful_seconds, sent_bytes;
    struct quantity collective_seconds; /* of gloo or NCCL */
    double mpi_span_seconds; /* from MPI_Init to MPI_Finalize; with gloo or NCCL, the wall time */
    int64_t launches;        /* that it took part in; in a job with MPI, those that opened it */
    struct quantity launched_seconds; /* its wall time, less that between a script's launches */
    double setup_seconds;             /* in Python's imports, and joining the other ranks */
    double overlap_seconds;   /* in MPI calls beyond the first, where several threads are in one */
    double preempted_seconds; /* outside MPI, while other jobs had its CPU; not useful */
};

/* Its useful time, or else its wall time. */
static inline double rank_busy_seconds(const struct rank_summary *rank)
{
    return quantity_known(rank->useful_seconds) ? rank->useful_seconds.value
                                                : quantity_or_zero(rank->wall_seconds);
}

/* Indexed by rank, including the ranks that the selection leaves out. A serial run has one. */
typedef ARRAY(struct rank_summary) rank_list;

/* `mpi_doubt` tells why the time in MPI may be more than was counted, or is NULL. */
rank_list ranks_summarise(const struct profile *profile, const struct accounting *accounting,
                          const struct threads *threads, const struct neighbours *neighbours,
                          const struct gpu_report *gpu, const char *mpi_doubt);

#endif
