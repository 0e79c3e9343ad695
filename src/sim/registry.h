/* The process groups and collective operations that some ranks take part in. The shards' registries
 * merge into one for the run. */
#ifndef FIRN_SIM_REGISTRY_H
#define FIRN_SIM_REGISTRY_H

#include "base/cursor.h"
#include "base/map.h"
#include "comm/collective.h"
#include "comm/workload.h"
#include "format/json.h"
#include "sim/settings.h"

/* How many of a group's collectives one rank issues. */
struct participant {
    int32_t rank;
    uint32_t collectives;
};

/* The ranks as a network file arranges them. The first dimension varies fastest. */
struct grid {
    int count; /* 0 without such a file, or if the ranks do not fill whole rows of it */
    int32_t extents[MOST_DIMENSIONS];
};

struct group {
    const char *key; /* its pooled name */
    int32_t size;
    int32_t *members;         /* NULL for all ranks in their order */
    uint32_t idle_dimensions; /* a bit for each dimension that involved_dim leaves out */
    int64_t listed; /* its size including ranks without a trace, if they are listed last; else 0 */
    bool is_sorted;
    ARRAY(struct participant) participants;
};

/* One collective operation, across all the members of its group. */
struct operation {
    uint64_t key; /* its hash */
    uint32_t group, number;
    enum collective type;
    int32_t root;        /* its index in the group */
    int64_t bytes;       /* the most of any member */
    bool is_uneven;      /* an all-to-all whose sizes may differ */
    bool keeps_duration; /* as its members' tasks do */
    bool lacks_sizes;    /* some member has no comm_sizes */
    uint64_t example_id; /* with `example_rank`, one of its nodes, for error messages */
    int32_t example_rank;
    int32_t issued, finished; /* counts of members */
    int64_t first_start_ps, last_start_ps, end_ps;
};

struct registry {
    struct map groups, operations;
    struct pool *strings;
    struct grid grid;
};

void registry_init(struct registry *registry, struct pool *strings);
void registry_free(struct registry *registry);

static inline struct group *registry_group(const struct registry *registry, uint32_t index)
{
    return (struct group *)registry->groups.entries + index;
}

/* Of a collective task that has been matched. */
static inline struct operation *registry_operation(const struct registry *registry,
                                                   const struct task *task)
{
    return (struct operation *)registry->operations.entries + task->operation;
}

static inline int32_t group_rank(const struct group *group, int32_t member)
{
    return group->members ? group->members[member] : member;
}

/* The rank's index in the group; -1 if it is no member. */
int32_t group_place(const struct group *group, int32_t rank);
/* Takes over `given.members`. NULL if a group of that name already has other members. */
struct group *registry_add_group(struct registry *registry, struct group given, struct error *err);

/* Finds the groups of a rank's collectives: in `file`, which may be NULL, in its trace, or along
 * the grid. A collective of which the rank is no member becomes a delay. */
int registry_resolve_groups(struct registry *registry, struct workload *workload,
                            const json_t *file, const struct reading_rules *rules,
                            struct error *err);
/* Matches the rank's collectives with those of other ranks. That gives each such task its `member`
 * and its `operation`. */
int registry_match_collectives(struct registry *registry, struct workload *workload,
                               const task_list *order, int32_t rank, struct error *err);

void registry_pack(const struct registry *registry, struct buffer *out);
int registry_merge(struct registry *registry, struct cursor *packed, struct error *err);
/* For the merged registry: fails unless every member issues every collective. */
int registry_check(const struct registry *registry, struct error *err);

#endif
