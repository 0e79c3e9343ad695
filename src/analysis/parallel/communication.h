/* MPI calls by function and by call site, and the traffic between ranks. */
#ifndef FIRN_ANALYSIS_PARALLEL_COMMUNICATION_H
#define FIRN_ANALYSIS_PARALLEL_COMMUNICATION_H

#include "analysis/parallel/ranks.h"

/* Summed over ranks: for a function, or for one place that calls it. */
struct mpi_total {
    const char *function;
    int64_t location; /* NO_ROW for all places */
    const char *caller, *place;
    double count;
    double bytes; /* NaN if a rank could not count them */
    struct quantity seconds;
    struct quantity share; /* of the ranks' wall time, in which each thread in MPI counts */
    int64_t slowest_rank;
    double slowest_seconds;
};

/* Point-to-point traffic between two groups of ranks. */
struct matrix_cell {
    struct {
        int64_t from, to; /* the first rank of each */
    } key;
    double messages, bytes;
    double seconds; /* that `from` spent on `to`, waiting included */
};

struct communication {
    ARRAY(struct mpi_total) functions, sites; /* by falling time */
    ARRAY(struct matrix_cell) matrix;
    int64_t ranks_per_group;
    const char *library, *text; /* NULL without MPI data */
    /* Where the ranks were last seen, if the job ended badly; or NULL. */
    const char *last_seen_text;
};

struct communication communication_of(const struct profile *profile, const rank_list *ranks,
                                      struct pool *strings);
void communication_free(struct communication *mpi);

#endif
