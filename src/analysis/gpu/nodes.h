/* The job card of a run's own sensors, on the time axis of its ranks. */
#ifndef FIRN_ANALYSIS_GPU_NODES_H
#define FIRN_ANALYSIS_GPU_NODES_H

#include "analysis/card/card.h"
#include "analysis/profile/timeline.h"
#include "run/quantity.h"

#define IDLE_GPU_PERCENT 5

/* The time in which none of the job's GPUs works. */
struct gpu_idleness {
    double seconds, joules;
    double *share_of_bin; /* of the timeline; NULL unless the job's GPUs are known */
};

struct node_report {
    struct source source;
    struct scope scope;
    struct card card;
    bool has_card;
    bool is_telling; /* it has a card, and the run was long enough for the sensors */
    struct quantity energy;
    struct gpu_idleness idle;
    double unread_seconds;   /* the longest that a rank went on after its node's last reading */
    double late_gpu_seconds; /* the longest from a node's first reading to that of its GPUs */
};

/* The report points into itself, so it must stay where it is. */
void node_report_build(struct node_report *nodes, const struct profile *profile,
                       struct timeline timeline);
void node_report_free(struct node_report *nodes);

#endif
