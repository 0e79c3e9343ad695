/* Each rank's totals, and the balance between them: the POP efficiencies. */
#ifndef FIRN_ANALYSIS_PARALLEL_RANKS_H
#define FIRN_ANALYSIS_PARALLEL_RANKS_H

#include "analysis/gpu/report.h"
#include "analysis/profile/accounting.h"
#include "analysis/waits/neighbours.h"

struct rank_summary {
    const struct rank_row *row;
    bool is_selected, sampled;
    bool is_of_timeline; /* its useful time is */
    struct quantity wall_seconds, cpu_seconds, mpi_seconds, useful_seconds, sent_bytes;
    struct quantity collective_seconds; /* of gloo or NCCL */
    double mpi_span_seconds; /* from MPI_Init to MPI_Finalize; with gloo or NCCL, the wall time */
    int64_t launches;        /* that it took part in; in a job with MPI, those that opened it */
    struct quantity launched_seconds; /* its wall time, less that between a script's launches */
    double setup_seconds;             /* in Python's imports, and joining the other ranks */
    double overlap_seconds; /* in MPI calls beyond the first, where several threads are in one */
    double
        preempted_seconds; /* outside MPI, for which other jobs had its CPU; they are not useful */
};

/* Indexed by rank, including the ranks that the selection leaves out. A serial run has one. */
typedef ARRAY(struct rank_summary) rank_list;

/* On useful time: what lies between MPI_Init and MPI_Finalize, outside MPI. MPI-IO is
 * useful, as other I/O is. Without MPI, it is the wall time outside collectives, or the span of
 * a GPU timeline outside its exposed communication. */
struct balance {
    bool is_of_timeline;               /* which has diagnoses of its own */
    double setup_seconds;              /* of the busiest rank, as far as they lie in the span */
    int64_t busiest_rank, idlest_rank; /* NO_ROW if the imbalance is unavailable */
    struct quantity span_seconds, mean_seconds, imbalance, gain_seconds;
    struct quantity load_balance, communication_efficiency, parallel_efficiency;
    const char *text; /* NULL for one process */
};

/* `mpi_doubt` tells why the time in MPI may be more than was counted, or is NULL. */
rank_list ranks_summarise(const struct profile *profile, const struct accounting *accounting,
                          const struct threads *threads, const struct neighbours *neighbours,
                          const struct gpu_report *gpu, const char *mpi_doubt);
struct balance balance_of(const struct profile *profile, const rank_list *ranks,
                          struct pool *strings);

#endif
