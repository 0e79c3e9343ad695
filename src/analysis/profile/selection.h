/* Which part of a run to analyse: a selection is what the user asks for, and a region is the ranks
 * and times that it comes to in one run. */
#ifndef FIRN_ANALYSIS_PROFILE_SELECTION_H
#define FIRN_ANALYSIS_PROFILE_SELECTION_H

#include "analysis/profile/windows.h"
#include "run/run.h"

/* A zeroed one selects the CPU time of all that was sampled. */
struct selection {
    const char *metric;
    const char *phase; /* a name, or a path such as "train/forward" */
    const char *ranks; /* a list such as "0-3,7" */
    bool has_from, has_to;
    double from_seconds, to_seconds; /* after the first launch */
    bool includes_unsampled;         /* the time outside --delay and --duration */
};

static inline bool selection_is_partial(const struct selection *selection)
{
    return selection->phase || selection->ranks || selection->has_from || selection->has_to;
}

struct region_rank {
    bool is_selected;
    bool carries_phase; /* its samples and calls name their phase, so that no time need tell it */
    const window_list *windows;
    window_list own_windows;
    double seconds; /* that it spends in the region */
};

struct region {
    struct selection selection;
    const char *text;  /* "phase `solve`, ranks 0-3"; NULL for the whole run */
    bool is_requested; /* else it is the whole run, or the time that --delay and --duration left */
    bool limits_time;  /* by a phase, a start or an end */

    struct region_rank *ranks; /* by number */
    size_t rank_count;         /* of those that are selected */
    /* By row of the phases table: whether it is the phase or within it, and whether it is the phase
     * or around it. NULL without a phase. */
    bool *has_phase, *holds_phase;
    int64_t from_ns, to_ns;                 /* the limits that were set */
    int64_t sampled_from_ns, sampled_to_ns; /* those of --delay and --duration */
    int64_t first_ns, last_ns;              /* the first and the last moment of any rank in it */
    double seconds;                         /* of the rank that is longest in it */

    size_t all_ranks;
    window_list always;
};

/* Borrows the run and the selection's texts. Fails if the run has no such part; region_free is due
 * either way. */
int region_resolve(struct region *region, const struct run *run, const struct selection *selection,
                   struct pool *strings, struct error *err);
void region_free(struct region *region);

/* Whether --delay or --duration has left a part of it without samples. */
bool region_exceeds_sampling(const struct region *region);
/* "from 2.00 s to the end" */
struct path describe_times(int64_t from_ns, int64_t to_ns, const struct run *run);

/* The time that a rank spends in the region between two moments. */
double region_overlap_ns(const struct region *region, int64_t rank, int64_t start_ns,
                         int64_t end_ns);
/* Narrows two moments to the first and the last in the region. False if none between them is. */
bool region_clip(const struct region *region, int64_t rank, int64_t *start_ns, int64_t *end_ns);
/* For work that a GPU does later than the host has asked for it: a phase takes it by the moment of
 * its issue, and a range of time by its own times, which are cut to that range. */
bool region_takes(const struct region *region, int64_t rank, int64_t issue_ns, int64_t *start_ns,
                  int64_t *end_ns);
/* False if the phase that a record carries rules it out. */
bool region_admits(const struct region *region, int64_t rank, int64_t phase);
/* Of the admitted records between two moments, the share that lies in the region. */
double region_share(const struct region *region, int64_t rank, int64_t start_ns, int64_t end_ns);
/* The times of all its ranks together. The caller frees them. */
window_list region_windows(const struct region *region);

#endif
