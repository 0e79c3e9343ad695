/* A coflow is a set of transfers that start when the last of them has been sent, and end with the
 * slowest: the connections of a pipeline, or the long flows that stand for the many transfers of a
 * ring or a mesh. */
#ifndef FIRN_SIM_COFLOW_H
#define FIRN_SIM_COFLOW_H

#include "sim/message.h"

struct coflow {
    struct message own; /* stands for the coflow; a copy of the last member's transfer */
    ARRAY(struct message *) members; /* in the order in which they joined */
    size_t flowing;
    int64_t due_ps;  /* when its long flows end if nothing delays them; -1 for a pipeline */
    link_list paces; /* virtual links, each of which slows a long flow to end at `due_ps` */
};

/* Coflows are reused until the network closes, as the solver may still look at their `paces`. */
struct coflows {
    struct map forming;
    ARRAY(struct coflow *) all, spare;
    struct layer paces;
};

struct coflows *coflows_open(void);
void coflows_close(struct coflows *coflows);
void coflow_join(struct network *network, struct message *message);
/* Called at the end of STAGE_COFLOW_LAUNCHING. */
void coflow_start_pipeline(struct network *network, struct message *own);
/* Called at the end of STAGE_IN_COFLOW. */
void coflow_end_flow(struct network *network, struct message *message);

/* Adds the message to those whose flows must end before the coflow does. */
void coflow_wait_for(struct coflow *coflow, struct message *message);
/* Both set `due_ps` and the members' `earliest_ps`, and start the flows. */
void long_flows_of_ring(struct network *network, struct coflow *coflow);
void long_flow_of_mesh(struct network *network, struct coflow *coflow);

#endif
