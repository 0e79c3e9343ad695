/* Which server each rank has, and the scale-up groups within which ranks bypass the network. */
#ifndef FIRN_SIM_PLACEMENT_H
#define FIRN_SIM_PLACEMENT_H

#include "base/error.h"
#include "base/map.h"
#include "sim/settings.h"

struct scale_up_group {
    uint64_t key;     /* its id */
    double bandwidth; /* 0 until the file gives it */
    int64_t switch_ps, cable_ps;
    uint32_t size;
};

struct rank_location {
    uint32_t server, subgroup;
    uint32_t group; /* its scale-up group's index plus 1; 0 for none */
};

struct placement {
    struct rank_location *locations;
    int32_t ranks;
    uint32_t servers;   /* one more than the highest */
    uint32_t node_size; /* GpusPerNode, or else that of the largest group */
    struct map groups;
    bool has_own_groups; /* from the mapping file */
};

/* Without a mapping file, rank r has server r. Unless that file has groups, GpusPerNode forms them.
 */
int placement_open(struct placement *placement, int32_t ranks, const char *path,
                   const struct sim_settings *settings, struct error *err);
void placement_free(struct placement *placement);
/* NULL for a rank in none. */
const struct scale_up_group *placement_group(const struct placement *placement, int32_t rank);
/* The latency between two ranks of one scale-up group; -1 for any others. */
int64_t placement_latency_ps(const struct placement *placement, int32_t from, int32_t to);

#endif
