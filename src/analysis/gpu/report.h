/* Where the time of a run's GPUs went: by rank and step, by kernel, by the cause of idling and by
 * collective. In a trace without a GPU, the same of its operators. */
#ifndef FIRN_ANALYSIS_GPU_REPORT_H
#define FIRN_ANALYSIS_GPU_REPORT_H

#include "analysis/gpu/idle.h"
#include "analysis/profile/profile.h"
#include "base/map.h"
#include "run/quantity.h"

/* Seconds. The states add up to the span, and the causes to the idle state. */
struct gpu_times {
    double span, in_state[GPU_STATE_COUNT], idle[IDLE_CAUSE_COUNT];
    double meanwhile[IDLE_CAUSE_COUNT]; /* the same idle time, by what the host does in it */
};

static inline double compute_seconds(const struct gpu_times *times)
{
    return times->in_state[GPU_OVERLAPPING] + times->in_state[GPU_COMPUTING];
}

static inline double exposed_communication_seconds(const struct gpu_times *times)
{
    return times->in_state[GPU_TRANSFERRING] + times->in_state[GPU_AWAITING_RANKS];
}

/* The share of the communication that computing hides; NaN without any. */
static inline double overlap_share(const struct gpu_times *times)
{
    return times->in_state[GPU_OVERLAPPING] /
           (times->in_state[GPU_OVERLAPPING] + exposed_communication_seconds(times));
}

struct gpu_step {
    const struct span_row *span; /* on the host */
    struct gpu_times times;
};

struct gpu_rank_report {
    const struct gpu_rank *rank;
    struct gpu_times times;
    ARRAY(struct gpu_step) steps;
    int64_t ops, devices;
    int64_t late_count;  /* of the collectives to which it came last */
    double late_seconds; /* for which another rank waited for it in those, on average */
};

struct kernel_launcher {
    struct host_site site;
    int64_t count;
    double seconds;
};

/* Summed over the ranks. */
struct kernel_summary {
    const struct meaning *meaning;
    enum activity_use use;
    int64_t count;
    double seconds, bytes;                   /* the bytes are NaN unless it copies */
    ARRAY(struct kernel_launcher) launchers; /* by falling time */
};

struct idle_site {
    struct idle_key {
        int64_t cause, rank; /* NO_ROW for the mean of all; one rank's go by `meanwhile` */
        struct host_site site;
    } key;
    double seconds;
};

/* The collectives that have one place in their steps, or without steps those of one size. Times are
 * means over the members, summed over the collectives. */
struct collective_summary {
    const struct gpu_collective *first;
    int64_t position; /* within the step, from 0; NO_ROW without steps */
    int64_t count;
    double bytes; /* of one; NaN if it is unknown */
    double seconds, longest_wait_seconds;
    struct quantity wait, transfer, bus_bandwidth;
    int64_t late_rank, late_count; /* that the others waited for longest; NO_ROW if it is unknown */
};

struct gpu_report {
    struct gpu_trace trace; /* of the whole run, as a selected rank waits for the others too */
    const char *doubt;      /* of all its times, or NULL */
    ARRAY(struct gpu_rank_report) ranks; /* none if the selection has no such work */
    struct gpu_times mean;
    ARRAY(struct kernel_summary) kernels;         /* by falling time */
    ARRAY(struct idle_site) idle_sites;           /* by falling time */
    ARRAY(struct collective_summary) collectives; /* in the order of their first */
    bool knows_waits;                             /* some collective has several members here */
};

void gpu_report_build(struct gpu_report *report, const struct profile *profile);
void gpu_report_free(struct gpu_report *report);
struct quantity gpu_seconds(const struct gpu_report *report, const char *name, double seconds);
/* The known site with the most idle time of this cause, in one rank or with NO_ROW in all; or NULL.
 */
const struct idle_site *gpu_idle_site(const struct gpu_report *report, enum idle_cause cause,
                                      int64_t rank);

/* Steps of gpu_report_build, which need its ranks. */
void gpu_sum_kernels(struct gpu_report *report, const struct region *region);
void gpu_sum_collectives(struct gpu_report *report, const struct region *region);

#endif
