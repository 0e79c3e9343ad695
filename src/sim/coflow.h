/* Transfers that start when the last of them has come, and end with the slowest: the connections of
 * a pipeline, or the long flows that stand for the many transfers of a ring or a mesh. */
#ifndef FIRN_SIM_COFLOW_H
#define FIRN_SIM_COFLOW_H

#include "sim/message.h"

struct coflow {
    struct message own;              /* has the transfer that came last */
    ARRAY(struct message *) members; /* as they came */
    size_t flowing;
    int64_t due_ps;  /* of long flows, if nothing gets in their way; else -1 */
    link_list paces; /* each holds one long flow to that time */
};

/* Cohorts are used again and never freed, as the solver may still look at a pace. */
struct coflows {
    struct map forming;
    ARRAY(struct coflow *) all, spare;
    struct layer paces;
};

struct coflows *coflows_open(void);
void coflows_close(struct coflows *coflows);
void coflow_join(struct network *network, struct message *message);
/* At the end of STAGE_COHORT_LAUNCHING, and of STAGE_IN_COHORT. */
void coflow_start_pipeline(struct network *network, struct message *own);
void coflow_end_flow(struct network *network, struct message *message);

/* From then on the cohort waits for this passage too. */
void coflow_wait_for(struct coflow *coflow, struct message *message);
/* These set `due_ps` and the members' `earliest_ps`, and start the flows. */
void long_flows_of_ring(struct network *network, struct coflow *coflow);
void long_flow_of_mesh(struct network *network, struct coflow *coflow);

#endif
