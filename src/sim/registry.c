#include "sim/registry.h"

#include <inttypes.h>
#include <search.h>
#include <string.h>

#include "base/pack.h"

void registry_init(struct registry *registry, struct pool *strings)
{
    *registry = (struct registry){MAP_OF(struct group), MAP_OF(struct operation), strings};
}

void registry_free(struct registry *registry)
{
    map_each (struct group, group, &registry->groups) {
        free(group->members);
        array_free(&group->participants);
    }
    map_free(&registry->groups);
    map_free(&registry->operations);
}

static int by_rank(const void *a, const void *b)
{
    return COMPARE(*(const int32_t *)a, *(const int32_t *)b);
}

int32_t group_place(const struct group *group, int32_t rank)
{
    if (!group->members)
        return rank;
    const int32_t *found =
        (group->is_sorted
             ? bsearch(&rank, group->members, (size_t)group->size, sizeof rank, by_rank)
             : lfind(&rank, group->members, &(size_t){(size_t)group->size}, sizeof rank, by_rank));
    return found ? (int32_t)(found - group->members) : -1;
}

struct group *registry_add_group(struct registry *registry, struct group given, struct error *err)
{
    bool added;
    struct group *group = map_add(&registry->groups, &given.key, &added);
    if (added) {
        *group = given;
        group->is_sorted = true;
        for (int32_t member = 1; given.members && member < given.size; member++)
            group->is_sorted &= given.members[member - 1] < given.members[member];
        return group;
    }
    bool agrees = group->size == given.size;
    for (int32_t member = 0; agrees && (group->members || given.members) && member < given.size;
         member++)
        agrees = group_rank(group, member) == group_rank(&given, member);
    free(given.members);
    if (!agrees)
        error_set(err,
                  "two traces give the process group '%s' different members; give each group a "
                  "name of its own",
                  given.key);
    return agrees ? group : NULL;
}

struct membership {
    const char *key; /* the group's name, pooled */
    int32_t member;
    uint32_t collectives;
};

static struct path describe(const struct registry *registry, const struct operation *operation)
{
    return path_of("node %" PRIu64 " of rank %d (%s, %" PRId64 " bytes, root %d)",
                   operation->example_id, operation->example_rank,
                   collective_names[operation->type], operation->bytes,
                   group_rank(registry_group(registry, operation->group), operation->root));
}

static struct operation *add_operation(struct registry *registry, const struct operation *given,
                                       struct error *err)
{
    bool added;
    struct operation *known = map_add(&registry->operations, &given->key, &added);
    if (added) {
        *known = *given;
        return known;
    }
    if (known->type != given->type || (known->bytes != given->bytes && given->type != ALL_TO_ALL) ||
        known->root != given->root || known->group != given->group ||
        known->keeps_duration != given->keeps_duration) {
        error_set(err,
                  "collective %u of the group '%s' is %s, but also %s; all members must issue the "
                  "same collectives in the same order",
                  given->number, registry_group(registry, given->group)->key,
                  describe(registry, known).text, describe(registry, given).text);
        return NULL;
    }
    known->is_uneven |= given->is_uneven || known->bytes != given->bytes;
    known->lacks_sizes |= given->lacks_sizes;
    known->bytes = given->bytes > known->bytes ? given->bytes : known->bytes;
    known->issued += given->issued;
    known->finished += given->finished;
    known->first_start_ps = given->first_start_ps < known->first_start_ps ? given->first_start_ps
                                                                          : known->first_start_ps;
    known->last_start_ps =
        given->last_start_ps > known->last_start_ps ? given->last_start_ps : known->last_start_ps;
    known->end_ps = given->end_ps > known->end_ps ? given->end_ps : known->end_ps;
    return known;
}

static int enter_task(struct registry *registry, const struct workload *workload, struct task *task,
                      struct map *known, int32_t rank, struct error *err)
{
    bool added;
    const struct group *group = map_find(&registry->groups, &task->group);
    struct membership *membership = map_add(known, &task->group, &added);
    membership->member = added ? group_place(group, rank) : membership->member;
    struct operation given = {
        .key = collective_hash(task->group, membership->collectives),
        .group = (uint32_t)map_index(&registry->groups, group),
        .number = membership->collectives,
        .type = task->collective,
        .root = task->root < 0 ? 0 : group_place(group, task->root),
        .bytes = task->bytes,
        .is_uneven = task->sizes != 0,
        .keeps_duration = task->keeps_duration,
        .lacks_sizes = !task->sizes,
        .example_id = task->id,
        .example_rank = rank,
        .issued = 1,
        .first_start_ps = INT64_MAX,
    };
    membership->collectives++;
    if (given.root < 0)
        return error_set(err, "%s: its comm_root, %d, is not in the group '%s'",
                         task_label(task).text, task->root, task->group);
    int64_t sizes = task->sizes ? workload->sizes.items[task->sizes - 1] : group->size;
    if (sizes != group->size && (sizes < group->size || sizes != group->listed))
        return error_set(err,
                         "%s: its comm_sizes has %" PRId64
                         " entries; give one for each of the %d members of the group '%s'",
                         task_label(task).text, sizes, group->size, task->group);
    const struct operation *operation = add_operation(registry, &given, err);
    if (!operation)
        return -1;
    task->operation = (uint32_t)map_index(&registry->operations, operation);
    task->member = membership->member;
    return 0;
}

int registry_match_collectives(struct registry *registry, struct workload *workload,
                               const task_list *order, int32_t rank, struct error *err)
{
    struct map known = MAP_OF(struct membership);
    int result = 0;
    array_each (index, order)
        if (result == 0 && workload->tasks.items[*index].kind == TASK_COLLECTIVE)
            result =
                enter_task(registry, workload, &workload->tasks.items[*index], &known, rank, err);
    map_each (struct membership, membership, &known) {
        struct group *group = map_find(&registry->groups, &membership->key);
        *array_push(&group->participants) = (struct participant){rank, membership->collectives};
    }
    map_free(&known);
    return result;
}

void registry_pack(const struct registry *registry, struct buffer *out)
{
    buffer_add_varint(out, registry->groups.count);
    map_each (struct group, group, &registry->groups) {
        buffer_add(out, group->key, strlen(group->key) + 1);
        buffer_add_varint(out, (uint64_t)group->size);
        buffer_add_varint(out, group->idle_dimensions);
        pack(out, group->members, group->members ? (size_t)group->size : 0, sizeof *group->members);
        pack_array(out, &group->participants);
    }
    pack(out, registry->operations.entries, registry->operations.count, sizeof(struct operation));
}

int registry_merge(struct registry *registry, struct cursor *packed, struct error *err)
{
    ARRAY(uint32_t) places = {0};
    ARRAY(struct operation) operations = {0};
    int result = 0;
    for (uint64_t left = cursor_varint(packed); left && result == 0; left--) {
        struct group given = {pool_add(registry->strings, cursor_string(packed))};
        ARRAY(int32_t) members = {0};
        given.size = (int32_t)cursor_varint(packed);
        given.idle_dimensions = (uint32_t)cursor_varint(packed);
        unpack_array(packed, &members);
        given.members = members.items;
        struct group *group = registry_add_group(registry, given, err);
        result = group ? 0 : -1;
        if (group) {
            unpack_array(packed, &group->participants);
            *array_push(&places) = (uint32_t)map_index(&registry->groups, group);
        }
    }
    if (result == 0 && places.count)
        unpack_array(packed, &operations);
    else
        cursor_varint(packed);
    for (size_t i = 0; result == 0 && i < operations.count; i++) {
        operations.items[i].group = places.items[operations.items[i].group];
        result = add_operation(registry, &operations.items[i], err) ? 0 : -1;
    }
    array_free(&places);
    array_free(&operations);
    return result;
}

static int tell_absence(const struct registry *registry, const struct operation *operation,
                        struct error *err)
{
    const struct group *group = registry_group(registry, operation->group);
    struct map present = MAP_OF(struct { int32_t key; });
    array_each (participant, &group->participants)
        if (participant->collectives > operation->number)
            map_add(&present, &participant->rank, NULL);
    int32_t member = 0;
    while (map_find(&present, &(int32_t){group_rank(group, member)}))
        member++;
    map_free(&present);
    return error_set(err,
                     "collective %u of the group '%s' is %s, but rank %d has no node for it; all "
                     "members must issue the same collectives",
                     operation->number, group->key, describe(registry, operation).text,
                     group_rank(group, member));
}

int registry_check(const struct registry *registry, struct error *err)
{
    map_each (struct operation, operation, &registry->operations)
        if (operation->issued < registry_group(registry, operation->group)->size)
            return tell_absence(registry, operation, err);
    return 0;
}
