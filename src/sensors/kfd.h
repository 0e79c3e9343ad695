/* AMD's GPUs as the compute driver, KFD, shows them to ROCm. Its order is not that of the cards,
 * and a card that is partitioned is several of its nodes. */
#ifndef FIRN_SENSORS_KFD_H
#define FIRN_SENSORS_KFD_H

#include "sensors/files.h"

#define KFD "/sys/class/kfd/kfd"

struct kfd_node {
    const char *render_node;       /* as renderD128 */
    const char *pci_slot;          /* as 0000:c1:00, without the function */
    const char *uuid;              /* or NULL */
    const char *memory_of_process; /* a file in a process's folder under KFD/proc */
};

typedef ARRAY(struct kfd_node) kfd_node_list;

/* The GPUs that this process may use, in ROCm's order. The caller frees the array. */
kfd_node_list kfd_nodes(struct pool *strings);

#endif
