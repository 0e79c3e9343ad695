/* Each subject's part of narrow_run. A function fills its own tables of `into`, which begin as
 * those of the whole run. */
#ifndef FIRN_ANALYSIS_PROFILE_NARROW_SUBJECTS_H
#define FIRN_ANALYSIS_PROFILE_NARROW_SUBJECTS_H

#include <math.h>

#include "analysis/profile/narrow/narrow.h"

/* Lets go of a table that is shared with the whole run. */
#define start_anew(table) memset(table, 0, sizeof *(table))

struct narrowing {
    const struct pivot *whole;
    const struct region *region;
    const int64_t *buckets; /* the new row of each, or NO_ROW */
};

/* The share of a bucket's records of one phase that lies in the region. */
double narrowing_share(const struct narrowing *narrowing, int64_t bucket, int64_t phase);

/* Rounds scaled counts one after another so that their sum stays true. */
static inline int64_t round_on(double *carry, double amount)
{
    double whole = fmax(0, round(amount + *carry));
    *carry += amount - whole;
    return (int64_t)whole;
}

struct kept_of_rank {
    bool is_sampled;
    int64_t tracks; /* that have a sample */
    double seconds, kernel_seconds;
    double surplus_seconds; /* beyond an even share of its samples by time */
};

/* What the other subjects must know of the samples. */
struct kept_samples {
    double *function_shares; /* of each function's samples */
    double *loop_samples;    /* of each loop */
    struct kept_of_rank *ranks;
    double prorated_share;
};

struct kept_samples narrow_samples(struct pivot *into, const struct narrowing *narrowing);
void kept_samples_free(struct kept_samples *kept);
/* False if evidence without a time had to be left out. */
bool narrow_work(struct pivot *into, const struct narrowing *narrowing,
                 const struct kept_samples *kept);

struct kept_calls {
    double *busy_seconds;  /* of each rank, in the calls between MPI_Init and MPI_Finalize */
    struct cut_calls *cut; /* by row of the narrowed table */
    double prorated_share;
    bool lacks_times;
};

/* The caller frees busy_seconds and cut. */
struct kept_calls narrow_mpi_calls(struct pivot *into, const struct narrowing *narrowing);
/* Also fills the ranks' tables, whose totals come from the counters. The caller frees the result.
 */
struct prorated_totals *narrow_counters(struct pivot *into, const struct narrowing *narrowing,
                                        const struct kept_of_rank *samples,
                                        const double *busy_seconds);
void narrow_trace(struct pivot *into, const struct narrowing *narrowing);
void narrow_activities(struct pivot *into, const struct narrowing *narrowing);

#endif
