/* Transfers that start when the last of them has come, and end with the slowest: the connections of
 * a pipeline, or the long flows that stand for the many transfers of a ring or a mesh. */
#ifndef FIRN_SIM_COHORT_H
#define FIRN_SIM_COHORT_H

#include "sim/passage.h"

struct cohort {
    struct passage own;              /* has the transfer that came last */
    ARRAY(struct passage *) members; /* as they came */
    size_t flowing;
    int64_t due_ps;  /* of long flows, if nothing gets in their way; else -1 */
    link_list paces; /* each holds one long flow to that time */
};

/* Cohorts are used again and never freed, as the solver may still look at a pace. */
struct cohorts {
    struct map forming;
    ARRAY(struct cohort *) all, spare;
    struct layer paces;
};

struct cohorts *cohorts_open(void);
void cohorts_close(struct cohorts *cohorts);
void cohort_join(struct network *network, struct passage *passage);
/* At the end of STAGE_COHORT_LAUNCHING, and of STAGE_IN_COHORT. */
void cohort_start_pipeline(struct network *network, struct passage *own);
void cohort_end_flow(struct network *network, struct passage *passage);

/* From then on the cohort waits for this passage too. */
void cohort_count_on(struct cohort *cohort, struct passage *passage);
/* These set `due_ps` and the members' `earliest_ps`, and start the flows. */
void long_flows_of_ring(struct network *network, struct cohort *cohort);
void long_flow_of_mesh(struct network *network, struct cohort *cohort);

#endif
