#include "sim/roster.h"

#include <inttypes.h>
#include <search.h>
#include <string.h>

#include "base/memory.h"
#include "base/pack.h"

void roster_init(struct roster *roster, struct pool *strings)
{
    *roster = (struct roster){MAP_OF(struct group), MAP_OF(struct gathering), strings};
}

void roster_free(struct roster *roster)
{
    map_each (struct group, group, &roster->groups) {
        free(group->members);
        array_free(&group->attendances);
    }
    map_free(&roster->groups);
    map_free(&roster->gatherings);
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

struct group *roster_add_group(struct roster *roster, struct group new, struct error *err)
{
    bool added;
    struct group *group = map_add(&roster->groups, &new.key, &added);
    if (added) {
        *group = new;
        group->is_sorted = true;
        for (int32_t member = 1; new.members &&member < new.size; member++)
            group->is_sorted &= new.members[member - 1] < new.members[member];
        return group;
    }
    bool agrees = group->size == new.size;
    for (int32_t member = 0; agrees && (group->members || new.members) && member < new.size;
         member++)
        agrees = group_rank(group, member) == group_rank(&new, member);
    free(new.members);
    if (!agrees)
        error_set(err,
                  "two traces give the process group '%s' different members; give each group a "
                  "name of its own",
                  new.key);
    return agrees ? group : NULL;
}

struct membership {
    const char *key; /* a pooled group */
    int32_t member;
    uint32_t collectives;
};

static struct path describe(const struct roster *roster, const struct gathering *gathering)
{
    return path_of("node %" PRIu64 " of rank %d (%s, %" PRId64 " bytes, root %d)",
                   gathering->witness_id, gathering->witness_rank,
                   collective_names[gathering->type], gathering->bytes,
                   group_rank(roster_group(roster, gathering->group), gathering->root));
}

static struct gathering *add_gathering(struct roster *roster, const struct gathering *new,
                                       struct error *err)
{
    bool added;
    struct gathering *known = map_add(&roster->gatherings, &new->key, &added);
    if (added) {
        *known = *new;
        return known;
    }
    if (known->type != new->type || (known->bytes != new->bytes &&new->type != ALL_TO_ALL) ||
        known->root != new->root || known->group != new->group) {
        error_set(err,
                  "collective %u of the group '%s' is %s, but also %s; all members must issue the "
                  "same collectives in the same order",
                  new->number, roster_group(roster, new->group)->key, describe(roster, known).text,
                  describe(roster, new).text);
        return NULL;
    }
    known->is_uneven |= new->is_uneven || known->bytes != new->bytes;
    known->lacks_sizes |= new->lacks_sizes;
    known->bytes = new->bytes > known->bytes ? new->bytes : known->bytes;
    known->issued += new->issued;
    known->finished += new->finished;
    known->first_start_ps =
        new->first_start_ps < known->first_start_ps ? new->first_start_ps : known->first_start_ps;
    known->last_start_ps =
        new->last_start_ps > known->last_start_ps ? new->last_start_ps : known->last_start_ps;
    known->end_ps = new->end_ps > known->end_ps ? new->end_ps : known->end_ps;
    return known;
}

static int enter_task(struct roster *roster, const struct workload *workload, struct task *task,
                      struct map *known, int32_t rank, struct error *err)
{
    bool added;
    const struct group *group = map_find(&roster->groups, &task->group);
    struct membership *membership = map_add(known, &task->group, &added);
    membership->member = added ? group_place(group, rank) : membership->member;
    struct gathering new = {collective_hash(task->group, membership->collectives),
                            (uint32_t)map_index(&roster->groups, group),
                            membership->collectives,
                            (enum collective)task->tag,
                            task->peer < 0 ? 0 : group_place(group, task->peer),
                            task->bytes,
                            task->sizes != 0,
                            !task->sizes,
                            task->id,
                            rank,
                            .issued = 1,
                            .first_start_ps = INT64_MAX};
    membership->collectives++;
    if (new.root < 0)
        return error_set(err, "%s: its comm_root, %d, is not in the group '%s'",
                         task_label(task).text, task->peer, task->group);
    int64_t sizes = task->sizes ? workload->sizes.items[task->sizes - 1] : group->size;
    if (sizes != group->size && (sizes < group->size || sizes != group->listed))
        return error_set(err,
                         "%s: its comm_sizes has %" PRId64
                         " entries; give one for each of the %d members of the group '%s'",
                         task_label(task).text, sizes, group->size, task->group);
    const struct gathering *gathering = add_gathering(roster, &new, err);
    if (!gathering)
        return -1;
    task->tag = (int32_t)map_index(&roster->gatherings, gathering);
    task->peer = membership->member;
    return 0;
}

int roster_enter(struct roster *roster, struct workload *workload, const task_list *order,
                 int32_t rank, struct error *err)
{
    struct map known = MAP_OF(struct membership);
    int result = 0;
    array_each (index, order)
        if (result == 0 && workload->tasks.items[*index].kind == TASK_COLLECTIVE)
            result =
                enter_task(roster, workload, &workload->tasks.items[*index], &known, rank, err);
    map_each (struct membership, membership, &known) {
        struct group *group = map_find(&roster->groups, &membership->key);
        *array_push(&group->attendances) = (struct attendance){rank, membership->collectives};
    }
    map_free(&known);
    return result;
}

void roster_pack(const struct roster *roster, struct buffer *out)
{
    buffer_add_varint(out, roster->groups.count);
    map_each (struct group, group, &roster->groups) {
        buffer_add(out, group->key, strlen(group->key) + 1);
        buffer_add_varint(out, (uint64_t)group->size);
        buffer_add_varint(out, group->idle_dimensions);
        pack(out, group->members, group->members ? (size_t)group->size : 0, sizeof *group->members);
        pack_array(out, &group->attendances);
    }
    pack(out, roster->gatherings.entries, roster->gatherings.count, sizeof(struct gathering));
}

int roster_merge(struct roster *roster, struct cursor *packed, struct error *err)
{
    ARRAY(uint32_t) places = {0};
    ARRAY(struct gathering) gatherings = {0};
    int result = 0;
    for (uint64_t left = cursor_varint(packed); left && result == 0; left--) {
        struct group new = {pool_add(roster->strings, cursor_string(packed))};
        ARRAY(int32_t) members = {0};
        new.size = (int32_t)cursor_varint(packed);
        new.idle_dimensions = (uint32_t)cursor_varint(packed);
        unpack_array(packed, &members);
        new.members = members.items;
        struct group *group = roster_add_group(roster, new, err);
        result = group ? 0 : -1;
        if (group) {
            unpack_array(packed, &group->attendances);
            *array_push(&places) = (uint32_t)map_index(&roster->groups, group);
        }
    }
    if (result == 0 && places.count)
        unpack_array(packed, &gatherings);
    else
        cursor_varint(packed);
    for (size_t i = 0; result == 0 && i < gatherings.count; i++) {
        gatherings.items[i].group = places.items[gatherings.items[i].group];
        result = add_gathering(roster, &gatherings.items[i], err) ? 0 : -1;
    }
    array_free(&places);
    array_free(&gatherings);
    return result;
}

static int tell_absence(const struct roster *roster, const struct gathering *gathering,
                        struct error *err)
{
    const struct group *group = roster_group(roster, gathering->group);
    struct map present = MAP_OF(struct { int32_t key; });
    array_each (attendance, &group->attendances)
        if (attendance->collectives > gathering->number)
            map_add(&present, &attendance->rank, NULL);
    int32_t member = 0;
    while (map_find(&present, &(int32_t){group_rank(group, member)}))
        member++;
    map_free(&present);
    return error_set(err,
                     "collective %u of the group '%s' is %s, but rank %d has no node for it; all "
                     "members must issue the same collectives",
                     gathering->number, group->key, describe(roster, gathering).text,
                     group_rank(group, member));
}

int roster_check(const struct roster *roster, struct error *err)
{
    map_each (struct gathering, gathering, &roster->gatherings)
        if (gathering->issued < roster_group(roster, gathering->group)->size)
            return tell_absence(roster, gathering, err);
    return 0;
}
