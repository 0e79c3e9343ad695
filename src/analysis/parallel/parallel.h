/* What the analysis says of ranks, of their MPI calls, and of counters over time. */
#ifndef FIRN_ANALYSIS_PARALLEL_PARALLEL_H
#define FIRN_ANALYSIS_PARALLEL_PARALLEL_H

#include "base/array.h"
#include "run/pivot.h"
#include "run/quantity.h"

struct rank_summary {
    const struct rank_row *row;
    bool sampled;
    struct quantity wall_seconds, cpu_seconds, mpi_seconds, useful_seconds, sent_bytes;
};

/* On useful time: what lies between MPI_Init and MPI_Finalize, outside MPI. */
struct balance {
    int64_t busiest_rank, idlest_rank; /* NO_ROW if the imbalance is unavailable */
    struct quantity span_seconds, mean_seconds, imbalance, gain_seconds;
    struct quantity load_balance, communication_efficiency, parallel_efficiency;
    const char *text; /* NULL for one process */
};

/* Summed over ranks: for a function, or for one place that calls it. */
struct mpi_total {
    const char *function;
    int64_t location; /* NO_ROW for all places */
    const char *caller, *place;
    double count, bytes;            /* the bytes are NaN if a rank could not tell them */
    struct quantity seconds, share; /* of the ranks' wall time */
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
    const char *last_seen_text; /* where the ranks stood in a job that did not end well; or NULL */
};

/* An event over all ranks. For a gauge, each rank's total is its peak. */
struct counter_summary {
    const char *name;
    bool is_gauge, requested;
    int64_t points;
    struct quantity total, rate;
    double least, mean, most;
    int64_t least_rank, most_rank;
    /* Its rate, or level, for each rank and bin of the timeline; NaN where nothing was read. */
    float *track;
};

struct counter_ratio {
    const char *name;
    struct quantity value;
};

struct timeline {
    size_t bins;
    double bin_seconds;
};

/* A track as rows of a picture. Where ranks must share a row, each cell shows the one that is
 * farthest from the mean, so that one odd rank of thousands stays visible. */
struct heat_map {
    size_t rows, ranks_per_row;
    float *values;              /* rows by bins */
    int32_t *ranks;             /* whose each value is */
    float *least, *mean, *most; /* of each bin, over ranks */
    double top;                 /* the largest value */
};

/* `chosen` tells which ranks to show; NULL for all. */
struct heat_map heat_map_of(const struct counter_summary *counter, struct timeline timeline,
                            size_t rank_count, const bool *chosen, size_t most_rows);
void heat_map_free(struct heat_map *map);

#endif
