/* The Chakra nodes of a replay, once it is known what each waits for. */
#ifndef FIRN_COMM_GPU_NODES_H
#define FIRN_COMM_GPU_NODES_H

#include "comm/chakra_writer.h"
#include "comm/gpu/replay.h"

typedef ARRAY(int64_t) node_list;

struct node_writer {
    const struct gpu_replay *replay;
    const struct gpu_rank *source;
    int32_t rank;
    struct chakra_writer nodes;
};

/* Unless it is there already, or is NO_ROW. */
void node_list_add(node_list *nodes, int64_t id);
/* The first node, which declares the rank's process groups. */
void nodes_add_groups(struct node_writer *writer);
/* These empty `after`, and return the new node's id. */
int64_t nodes_add_host(struct node_writer *writer, const char *name, int64_t ns, node_list *after);
int64_t nodes_add_op(struct node_writer *writer, const struct gpu_op *op, node_list *after);

#endif
