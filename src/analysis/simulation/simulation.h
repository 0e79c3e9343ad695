/* What a simulated run says. */
#ifndef FIRN_ANALYSIS_SIMULATION_SIMULATION_H
#define FIRN_ANALYSIS_SIMULATION_SIMULATION_H

#include "comm/timings.h"
#include "run/quantity.h"
#include "run/run.h"

enum {
    MOST_TIMELINE_ROWS = 256
};

struct sim_course {
    const char *name;
    double *shares; /* for each bin: the share done by its end, or the layer's load */
};

struct sim_finding {
    const char *kind, *text;
    struct quantity gain_seconds;
};

struct sim_analysis {
    const struct run *run;
    const struct simulation_row *row;
    struct pool strings;

    int64_t completed_ranks;
    double transfers, sent_bytes, seconds, last_node_seconds;
    const char *outcome_text;
    const char *doubt;                        /* why the result is only an estimate */
    ARRAY(const struct degradation *) doubts; /* what lowers its quality further */

    const struct replay_row *replay; /* NULL but for a traced run */
    struct quantity predicted, measured;
    const char *fidelity, *replay_text;

    int64_t critical_rank;
    struct quantity computing, communicating; /* on the critical path */

    timing_list timings, transfer_timings;    /* by falling total time */
    ARRAY(const struct sim_link_row *) links; /* by falling load */
    size_t bins, ranks_in_a_row, rows;
    double bin_seconds;
    ARRAY(struct sim_course) progress, layers;
    double *computing_shares; /* by row and bin; NaN once the row's ranks have ended */
    ARRAY(struct sim_finding) findings;
    ARRAY(const char *) gaps;
};

/* Borrows the run. Fails if its tables contradict each other. */
int analyse_simulation(struct sim_analysis *analysis, const struct run *run, struct error *err);
void sim_analysis_free(struct sim_analysis *analysis);

/* The share of its capacity that the link used over the whole run. */
double link_load(const struct sim_analysis *analysis, const struct sim_link_row *link);

#endif
