/* How long the run took, and how much of that the samples saw. */
#ifndef FIRN_ANALYSIS_PROFILE_ACCOUNTING_H
#define FIRN_ANALYSIS_PROFILE_ACCOUNTING_H

#include "analysis/profile/profile.h"
#include "run/quantity.h"

#define NOT_IN_TRACES "imported traces do not have it"

/* The kernel's accounting of the ranks that were sampled; of a serial run, all of it. */
struct sampled_accounts {
    double ranks, hosts;
    struct quantity wall_seconds, cpu_seconds; /* summed over ranks */
    double system_seconds;
};

struct accounting {
    const char *sampler; /* "perf", "timer" or "none" */
    struct sampler_traits traits;
    bool is_complete;
    int64_t hosts;     /* of the selected ranks */
    int64_t job_hosts; /* of all ranks */
    bool *is_sampled;  /* of each rank */
    struct quantity wall_seconds, cpu_seconds, sampled_seconds;
    double recorded_seconds; /* from the first launch to the last record; of a part, its length */
    struct sampled_accounts sampled;
    struct quantity coverage;    /* sampled over CPU time */
    struct quantity utilisation; /* of the allocation */
    /* Of the CPU time that the sampler could have seen: lost, or in threads that it missed. */
    double unsampled_share;
    /* So many samples were timed by the kernel's tick that a loop in step with it is misjudged. */
    bool follows_tick;
    const char *outcome_text, *coverage_text;
};

struct accounting accounting_of(const struct profile *profile, struct pool *strings);
void accounting_free(struct accounting *accounting);

/* Its wall time, or as much of that as was recorded. */
double whole_run_seconds(const struct run *run);

/* Seconds that come from samples, and their share of all sampled time. */
struct quantity sampled_seconds(const struct accounting *accounting, const char *name,
                                double seconds);
struct quantity sampled_share(const struct accounting *accounting, struct quantity seconds);

#endif
