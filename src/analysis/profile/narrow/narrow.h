/* A region of a run as a run of its own, so that every analysis and export is of that region
 * without knowing it. Times and rank numbers stay those of the whole run. */
#ifndef FIRN_ANALYSIS_PROFILE_NARROW_NARROW_H
#define FIRN_ANALYSIS_PROFILE_NARROW_NARROW_H

#include "analysis/profile/selection.h"

#define PRORATED_REASON "the selection cuts through the intervals between its readings"
/* A figure that rests on more time from such intervals than this share is an estimate. */
#define TOLERATED_PRORATED_SHARE 0.3
/* Calls and events come in bursts, so all those of such an interval may lie on one side. More than
 * this share of a total makes it an estimate. */
#define TOLERATED_CUT_SHARE 0.05

/* Which of a rank's totals are such estimates. */
struct prorated_totals {
    bool cpu, mpi;
};

/* Of one row of MPI calls, all that lies in the intervals which the selection cuts. */
struct cut_calls {
    double count, seconds;
};

struct narrowed_run {
    struct run run; /* shares the whole run's strings, and the tables that know no time or rank */
    /* What could only be shared out by time, as parts of the samples and of the MPI calls kept. */
    double prorated_samples, prorated_calls;
    /* What a run of format 1 has recorded without its time, so that it is left out. */
    bool lacks_mpi_calls, lacks_work;
    struct prorated_totals *prorated_ranks; /* by number */
    struct cut_calls *cut_calls;            /* by row of run.pivot.mpi_calls */
};

/* Borrows the whole run. */
struct narrowed_run *narrow_run(const struct run *whole, const struct region *region);
void narrowed_run_free(struct narrowed_run *narrowed, const struct run *whole); /* accepts NULL */

#endif
