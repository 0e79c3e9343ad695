/* One metric of a selected part of a run, summed in every way that an analysis needs. Only this
 * folder reads the samples. */
#ifndef FIRN_ANALYSIS_PROFILE_PROFILE_H
#define FIRN_ANALYSIS_PROFILE_PROFILE_H

#include "analysis/profile/call_tree.h"
#include "analysis/profile/narrow/narrow.h"

struct sample_sum {
    double samples;
    double weight; /* in the metric's base unit: seconds, for a time */
};

struct sample_totals {
    double samples, weight;
    double lost_samples;
    double lost_share; /* counts throttled time too */
    /* The number of equally weighted samples that would be as exact. */
    double effective_samples;
    double late_samples;
    double stacks, cut_stacks, lost_stacks, merged_stacks;
};

struct bucket_sum {
    struct sample_sum sum;
    double seconds; /* the part of the bucket that lies in the selection */
    int64_t leader; /* the function with the most weight; NO_ROW without samples */
    double leader_weight;
    int64_t busy_tracks; /* that have more than a stray sample in it */
};

/* One track's part in one hot function. */
struct track_sum {
    struct track_key {
        int64_t hot_index, track;
    } key;
    double weight;
    int64_t start_ns, end_ns; /* of its first and its last bucket */
};

struct profile {
    const struct run *whole;
    const struct run *run; /* the whole run, or the selected part as a run of its own */
    struct region region;
    struct narrowed_run *narrowed;      /* NULL for the whole run */
    struct collector_row agent;         /* a sampling one that stands for all; else zeroed */
    double first_seconds, last_seconds; /* the selection's extent on the run's time axis */

    struct sample_totals totals;
    struct sample_sum *by_function, *by_location;
    struct bucket_sum *by_bucket;
    int64_t *ranks_by_module; /* how many run code of each */

    /* The functions with enough samples to be ranked, by falling weight. */
    ARRAY(int64_t) hot_functions;
    int64_t *hot_index; /* each function's place among them, or NO_ROW */
    ARRAY(struct track_sum) by_track;

    struct call_tree calls;
    struct pool strings;
};

/* Borrows the run and the selection's texts. Fails if the run has no such part, and then leaves
 * nothing to free. */
int profile_build(struct profile *profile, const struct run *run, const struct selection *selection,
                  struct error *err);
void profile_free(struct profile *profile);

/* The CPU samples of each function, without the rest of a profile. The caller frees them. */
struct sample_sum *profile_by_function(const struct pivot *pivot);

/* Each track's CPU seconds, taking only a share of each location's. The caller frees them. */
double *profile_by_track(const struct profile *profile, const double *share_of_location);

/* Of each function's own time, the share that lies in or under one of the meant functions. The
 * caller frees them. */
double *profile_shares_under(const struct profile *profile, const bool *is_meant);

static inline bool profile_has_rank(const struct profile *profile, int64_t rank)
{
    return profile->region.ranks[rank].is_selected;
}

/* Whether its phase is known by time alone, and too short for the buckets to tell it apart. */
static inline bool profile_is_blurred(const struct profile *profile)
{
    const double nearly_all = 0.9;
    return profile->region.selection.phase && profile->narrowed->prorated_samples > nearly_all &&
           !profile->region.selection.has_from && !profile->region.selection.has_to;
}

static inline double profile_floor(const struct profile *profile)
{
    return profile->run->manifest.thresholds.floor_samples;
}

#endif
