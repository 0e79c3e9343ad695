/* How a collective is run: its algorithm, or on a network of several dimensions one for each phase.
 */
#ifndef FIRN_SIM_PLAN_H
#define FIRN_SIM_PLAN_H

#include "sim/registry.h"
#include "sim/topology.h"

enum {
    MOST_PHASES = 2 * MOST_DIMENSIONS - 1
};

struct planner {
    const struct sim_settings *settings;
    const struct placement *placement;
    const struct topology *topology;
    const struct grid *grid;
    struct map layouts; /* by group */
};

/* One algorithm, which runs in each row of `extent` members that lie `stride` apart. */
struct phase {
    const struct algorithm *algorithm;
    int32_t stride, extent;
    int64_t bytes;    /* of one chunk */
    double bandwidth; /* usable in its dimension; 0 if it follows no dimension */
};

struct plan {
    struct part whole;
    struct overhead overhead;
    const int64_t *sizes; /* the bytes that this member sends to each member, or NULL */
    bool is_uneven;
    int chunks;        /* the data are split into these, and each goes through all phases */
    int active_chunks; /* how many may be in one phase at a time */
    int phase_count;
    struct phase phases[MOST_PHASES];
};

/* Borrows its arguments. */
void planner_init(struct planner *planner, const struct sim_settings *settings,
                  const struct placement *placement, const struct topology *topology,
                  const struct grid *grid);
void planner_free(struct planner *planner);
/* The layout lasts as long as the planner. */
const struct layout *planner_layout(struct planner *planner, const struct group *group);

/* Plans the part of the group's first member. `bytes` is the comm_size. */
void plan_collective(struct plan *plan, struct planner *planner, const struct group *group,
                     const struct operation *operation, int64_t bytes);
void plan_barrier(struct plan *plan, const struct group *group, int32_t member);
/* Fails if an algorithm does not fit. */
int plan_check(struct planner *planner, const struct group *group,
               const struct operation *operation, struct error *err);

struct part plan_part(const struct plan *plan, int phase);
/* The member of the group that is the index-th of a step's peers. */
int32_t plan_peer(const struct plan *plan, int phase, const struct peers *peers, int32_t index);
/* A number that only the members of one row share for this chunk and phase; 0 for the first. */
uint64_t plan_channel(const struct plan *plan, int chunk, int phase);
/* Whether a long flow can stand for this step and the identical ones after it. */
bool plan_has_long_flow(const struct plan *plan, const struct part *part, const struct step *step);
/* As in "ring", "ring+direct" for two dimensions, or "nccl-tree/ll" with its protocol. */
struct path plan_name(const struct plan *plan);
/* The time if the members' links were the only limit; 0 if their bandwidth is not known. */
double plan_ideal_seconds(const struct plan *plan, struct planner *planner,
                          const struct group *group);

static inline int64_t plan_bytes(const struct plan *plan, const struct step *step, int32_t member)
{
    return plan->sizes ? plan->sizes[member] : step->bytes;
}

#endif
